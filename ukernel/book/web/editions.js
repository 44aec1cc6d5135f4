// A student's saved copy of a lesson hides the site's, so a new edition is offered beside it.

import { unusedName } from './files.js';

// In a notebook's metadata: the edition that it was made from.
const EDITION = 'ukernel_edition';

export function watchEdition(context, { app, lab, site }) {
  const { model, path } = context;
  const newest = site.editions[path];
  if (!newest) {
    return;
  }
  const own = () => model.getMetadata(EDITION) ?? newest;
  // Not before, since marking it would count as a change.
  context.saveState.connect((_, state) => state === 'started' && model.setMetadata(EDITION, own()));

  async function open() {
    const { contents } = app.serviceManager;
    await contents.rename(path, await unusedName(contents, path, 'mine'));
    await app.commands.execute('docmanager:open', { path });
  }
  if (own() !== newest) {
    lab.Notification.info(`${path} has a new edition. This is your own copy of the old one.`, {
      autoClose: false,
      actions: [{ label: 'Open it, and keep mine', callback: open }]
    });
  }
}
