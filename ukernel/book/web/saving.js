// Saves each change in the browser. The saved copy hides the site's, so no new edition replaces it.

const MILLISECONDS_BEFORE_SAVING = 400;
// In a notebook's metadata: the edition that it was made from.
const EDITION = 'ukernel_edition';

export async function keepWork(panel, { app, lab, site }) {
  const { context } = panel;
  await context.ready;
  const { model } = context;
  const newest = site.editions[context.path];
  const own = model.getMetadata(EDITION) ?? newest;
  if (newest && own !== newest) {
    offerNewEdition(panel, app, lab);
  }

  let isTouched = false;
  let isWaiting = false;
  let isChanged = false;
  async function saveSoon() {
    isTouched = isChanged = true;
    if (isWaiting) {
      return;
    }
    isWaiting = true;
    // JupyterLab calls a notebook saved even if it changed during the save.
    while (isChanged) {
      await new Promise(resolve => setTimeout(resolve, MILLISECONDS_BEFORE_SAVING));
      if (own && !context.isDisposed) {
        model.setMetadata(EDITION, own);
      }
      isChanged = false;
      // It tells the student itself if saving fails, or if another tab has saved since.
      await (context.isDisposed || context.save().catch(console.warn));
    }
    isWaiting = false;
  }
  model.sharedModel.changed.connect((_, change) => change.cellsChange && saveSoon());
  // Opening a lesson may change its metadata, which alone is no reason to keep a copy.
  model.stateChanged.connect(
    (_, { name, newValue }) => name === 'dirty' && newValue && isTouched && saveSoon()
  );
  const watched = new WeakSet();
  const watchCells = () => {
    for (const { sharedModel: cell } of model.cells) {
      if (!watched.has(cell)) {
        watched.add(cell);
        cell.changed.connect((_, change) => {
          if (change.sourceChange || change.outputsChange || change.streamOutputChange) {
            saveSoon();
          }
        });
      }
    }
  };
  model.cells.changed.connect(watchCells);
  watchCells();
  // Otherwise a browser that is short of space may delete what a site has stored.
  context.fileChanged.connect(() => navigator.storage?.persist());
}

function offerNewEdition(panel, app, lab) {
  const { path } = panel.context;
  const { contents } = app.serviceManager;
  async function open() {
    const exists = name => contents.get(name).then(Boolean, () => false);
    let kept;
    for (let number = 1; !kept || (await exists(kept)); number++) {
      kept = path.replace(/\.ipynb$/, `-mine-${number}.ipynb`);
    }
    await contents.rename(path, kept);
    await app.commands.execute('docmanager:open', { path });
  }
  lab.Notification.info(`${path} has a new edition. This is your own copy of the old one.`, {
    autoClose: false,
    actions: [{ label: 'Open it, and keep mine', callback: open }]
  });
}
