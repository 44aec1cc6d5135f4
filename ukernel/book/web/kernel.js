// The page's end of a kernel. It passes Jupyter's messages to worker.js, and passes answers back.

import { Files } from './files.js';

export class Kernel {
  // Python starts meanwhile, and the first request waits for it.
  ready = Promise.resolve();
  isDisposed = false;
  // After an error or an interrupt, cells that were sent before this time are not run.
  abortedAt = 0;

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
    this.abortedAt = Date.now();
    URL.revokeObjectURL(this.permit);
  }

  // JupyterLite gives us one request at a time.
  async handleMessage(request) {
    this.request = request;
    const { msg_type: type, date } = request.header;
    this.send({ type: 'status', content: { execution_state: 'busy' } });
    if (type === 'execute_request' && Date.parse(date) < this.abortedAt) {
      this.send({ type: 'execute_reply', content: { status: 'aborted', execution_count: null } });
    } else {
      await this.askPython(request);
    }
    if (!this.isDisposed) {
      this.send({ type: 'status', content: { execution_state: 'idle' } });
    }
  }

  async askPython(request) {
    this.permit = URL.createObjectURL(new Blob());
    const files = await this.files.changes();
    const { failure = this.failure, written = {} } = await new Promise(resolve => {
      this.finish = resolve;
      this.worker.postMessage({ request, files, permit: this.permit });
      if (this.failure) {
        resolve({});
      }
    });
    URL.revokeObjectURL(this.permit);
    if (failure && !this.isDisposed) {
      this.recover(failure);
    }
    await this.files.save(written).catch(error => {
      this.lab.Notification.error(`A file that Python wrote was not saved: ${error.message}`);
    });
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
    if (type === 'execute_reply' && content.status === 'error') {
      // With any other cause, JupyterLite drops all waiting messages unanswered, widgets' too.
      metadata.cause = 'interrupt';
      if (asked.stop_on_error !== false) {
        this.abortedAt = Date.now();
      }
    }
    const channel = type.endsWith('_reply') ? 'shell' : 'iopub';
    const { session } = parentHeader;
    const parts = { msgType: type, channel, session, parentHeader, content, metadata, buffers };
    this.sendMessage(this.lab.KernelMessage.createMessage(parts));
  }
}
