// Saves each change in the browser, and never over work that another tab has saved.

import { adopt, draftOf, withoutOutputs } from './drafts.js';
import { isOwn, unusedName } from './files.js';

const MILLISECONDS_BEFORE_SAVING = 400;

// Looks after one open notebook or text file.
export class Keeper {
  // Until a student changes a lesson, they keep no copy, and so see each new edition.
  isTouched = false;
  isWaiting = false;
  lastTurn = Promise.resolve();

  constructor(context, { app, lab, site }) {
    Object.assign(this, { context, lab, site, model: context.model });
    this.contents = app.serviceManager.contents;
    // The drafts that this tab has read or is writing. Any other in the file came from elsewhere.
    this.known = [this.draft()];
    this.seenAt = context.contentsModel.last_modified;
    // JupyterLab's own Save and Download take the same way.
    const write = context.save.bind(context);
    context.save = () => this.inTurn(() => this.save(write));
    this.watchChanges();
    this.watchTabs();
    this.recover();
  }

  get key() {
    return `ukernel ${this.site.address}${this.context.path}`;
  }

  content() {
    return this.model.sharedModel.getSource();
  }

  draft() {
    return draftOf(this.content());
  }

  hasNewWork() {
    return this.draft() !== this.known[0];
  }

  watchChanges() {
    const { model, context } = this;
    const notice = (_, change) => {
      if (change.cellsChange) {
        watchCells();
      }
      const kinds = ['cellsChange', 'sourceChange', 'outputsChange', 'streamOutputChange'];
      if (kinds.some(kind => change[kind])) {
        this.touch();
      }
    };
    // A signal ignores a second connection of the same function.
    const watchCells = () => model.sharedModel.cells?.forEach(cell => cell.changed.connect(notice));
    model.sharedModel.changed.connect(notice);
    watchCells();
    model.stateChanged.connect(() => this.isTouched && model.dirty && this.saveSoon());
    isOwn(this.contents, context.path).then(is => is && this.touch());
    // Otherwise a browser that is short of space may delete what a site has stored.
    context.fileChanged.connect(() => navigator.storage?.persist());
  }

  watchTabs() {
    const ending = new AbortController();
    const { signal } = ending;
    const tabs = new BroadcastChannel(`ukernel ${this.site.address}`);
    const catchUp = () => this.inTurn(() => this.catchUp()).catch(console.warn);
    const announce = (_, { newValue }) => {
      if (newValue?.path === this.context.path) {
        tabs.postMessage(newValue.path);
        catchUp();
      }
    };
    this.contents.fileChanged.connect(announce);
    // A tab in the background waits, and is not drawn again after each word.
    tabs.onmessage = ({ data }) => data === this.context.path && document.hasFocus() && catchUp();
    window.addEventListener('focus', catchUp, { signal });
    window.addEventListener('pagehide', () => this.leaveNote(), { signal });
    const takeNote = ({ key }) => key === this.key && !this.hasNewWork() && this.recover();
    window.addEventListener('storage', takeNote, { signal });
    this.context.disposed.connect(() => {
      ending.abort();
      tabs.close();
      this.contents.fileChanged.disconnect(announce);
    });
  }

  touch() {
    this.isTouched = true;
    this.saveSoon();
  }

  async saveSoon() {
    if (this.isWaiting) {
      return;
    }
    this.isWaiting = true;
    const isUnsaved = () => !this.context.isDisposed && this.model.dirty;
    try {
      // A change during a save leaves the document dirty, and no signal tells of it again.
      do {
        await new Promise(resolve => setTimeout(resolve, MILLISECONDS_BEFORE_SAVING));
        await (isUnsaved() && this.context.save());
      } while (isUnsaved());
    } catch (error) {
      // JupyterLab has told the student. Their next change tries again.
      console.warn(error);
    }
    this.isWaiting = false;
  }

  // One at a time in this tab, and among tabs too where there are locks, as with HTTPS.
  inTurn(work) {
    const unlessClosed = () => this.context.isDisposed || work();
    const turn = this.lastTurn.then(() =>
      navigator.locks ? navigator.locks.request(this.key, unlessClosed) : unlessClosed()
    );
    this.lastTurn = turn.catch(() => {});
    return turn;
  }

  async save(write) {
    await this.catchUp();
    // JupyterLab takes the content before any other event can change it.
    const draft = this.draft();
    this.known.push(draft);
    await write();
    this.known = [draft];
    this.seenAt = this.context.contentsModel.last_modified;
    localStorage.removeItem(this.key);
  }

  // Takes over what was saved elsewhere. If this tab has new work too, both are kept.
  async catchUp() {
    const { context, contents, model } = this;
    const listed = await contents.get(context.path, { content: false }).catch(() => null);
    if (!listed || listed.last_modified === this.seenAt) {
      return;
    }
    const format = model.cells ? 'json' : 'text';
    const stored = await contents.get(context.path, { content: true, format });
    if (context.isDisposed) {
      return;
    }
    const theirs = draftOf(stored.content);
    if (theirs !== this.draft() && !this.known.includes(theirs)) {
      if (this.hasNewWork()) {
        await this.keepCopy(stored);
      } else {
        adopt(model.sharedModel, stored.content);
        model.dirty = false;
      }
    }
    this.known = [theirs];
    this.seenAt = stored.last_modified;
  }

  async keepCopy({ type, format, content }) {
    const { path } = this.context;
    const copy = await unusedName(this.contents, path, 'other-tab');
    await this.contents.save(copy, { type, format, content });
    const text = `${path} was changed in two tabs at once. The other version is kept as ${copy}.`;
    this.lab.Notification.warning(text, { autoClose: false });
  }

  // A page that is closing cannot wait for a save, but localStorage takes a text at once.
  leaveNote() {
    if (this.hasNewWork()) {
      const note = { known: this.known, content: withoutOutputs(this.content()) };
      localStorage.setItem(this.key, JSON.stringify(note));
    }
  }

  recover() {
    const note = JSON.parse(localStorage.getItem(this.key));
    if (note) {
      adopt(this.model.sharedModel, note.content);
      // The file may have changed since the note was left.
      [this.known, this.seenAt] = [note.known, null];
      this.model.dirty = true;
      this.touch();
    }
  }
}
