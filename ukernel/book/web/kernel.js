// The page's end of a kernel. It passes Jupyter's messages to worker.js, and passes answers back.

import { Files } from './files.js';

export class Kernel {
  // Python starts meanwhile, and the first request waits for it.
  ready = Promise.resolve();
  isDisposed = false;

  constructor({ id, name, location, sendMessage }, { lab, site, contents }) {
    Object.assign(this, { id, name, location, sendMessage, lab, site, contents });
    this.disposed = new lab.Signal(this);
    this.start();
  }

  start() {
    this.files = new Files(this.contents);
    this.worker = new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
    this.worker.onmessage = ({ data }) => (data.type ? this.send(data) : this.finish(data));
    this.worker.onerror = () => {
      this.failure = 'its files could not be fetched';
      this.finish?.({ failure: this.failure });
    };
    this.worker.postMessage({ site: this.site, folder: this.location });
  }

  stop() {
    this.worker.terminate();
    this.files.dispose();
    this.failure = undefined;
  }

  dispose() {
    if (!this.isDisposed) {
      this.isDisposed = true;
      this.stop();
      this.finish?.({});
      this.disposed.emit();
    }
  }

  // A busy worker reads no message, and shared memory needs headers that few hosts send. But it
  // can ask whether an address exists. So each request has one, which an interrupt takes away.
  interrupt() {
    URL.revokeObjectURL(this.permit);
  }

  // JupyterLite gives us one request at a time.
  async handleMessage(request) {
    this.request = request;
    this.permit = URL.createObjectURL(new Blob());
    this.send({ type: 'status', content: { execution_state: 'busy' } });
    const files = await this.files.changes();
    const { failure = this.failure, written = {} } = await new Promise(resolve => {
      this.finish = resolve;
      this.worker.postMessage({ request, files, permit: this.permit });
      if (this.failure) {
        resolve({});
      }
    });
    URL.revokeObjectURL(this.permit);
    if (this.isDisposed) {
      return;
    }
    if (failure) {
      this.recover(failure);
    }
    this.send({ type: 'status', content: { execution_state: 'idle' } });
    await this.files.save(written);
  }

  recover(failure) {
    const text = `Python stopped (${failure}). Your cells are kept: run them again from the top.`;
    const content = { ename: 'KernelStopped', evalue: text, traceback: [text] };
    const type = this.request.header.msg_type;
    if (type !== 'execute_request') {
      this.lab.Notification.error(text, { autoClose: false });
    }
    this.send({ type: 'error', content });
    if (type.endsWith('_request')) {
      const reply = type.replace(/request$/, 'reply');
      this.send({ type: reply, content: { ...content, status: 'error', execution_count: null } });
    }
    this.stop();
    this.start();
  }

  send({ type, content, metadata = {}, buffers = [] }) {
    const { header: parentHeader, content: asked } = this.request;
    if (type === 'execute_reply' && asked.stop_on_error === false) {
      // After an error with any other cause, JupyterLite drops the cells that wait.
      metadata.cause = 'interrupt';
    }
    const channel = type.endsWith('_reply') ? 'shell' : 'iopub';
    const { session } = parentHeader;
    const parts = { msgType: type, channel, session, parentHeader, content, metadata, buffers };
    this.sendMessage(this.lab.KernelMessage.createMessage(parts));
  }
}
