// What the live site adds to JupyterLite: our kernel, saving, and links that carry a program.

import { watchEdition } from './editions.js';
import { askBeforeReplacing, downloadUnderOwnName, joinLinesOnReading } from './files.js';
import { Kernel } from './kernel.js';
import { openLink } from './links.js';
import { Keeper } from './saving.js';
import { keepSessionsApart, runWhenReady, startWhenShown } from './starting.js';

// A busy Python cannot wait for a timer, so it opens each progress bar at once.
const LATE_PROGRESS = `
  .ukernel-progress { animation: ukernel-late 1s step-end; }
  @keyframes ukernel-late { from { visibility: hidden; height: 0; margin: 0; padding: 0; } }`;

export async function makePlugins(shared, fragment) {
  const [lite, ...parts] = await Promise.all(
    [
      '@jupyterlite/services',
      '@jupyterlab/apputils',
      '@jupyterlab/codemirror',
      '@jupyterlab/coreutils',
      '@jupyterlab/fileeditor',
      '@jupyterlab/notebook',
      '@jupyterlab/services',
      '@lumino/signaling'
    ].map(shared)
  );
  const lab = Object.assign({}, ...parts);
  // ukernel/book/live.py writes this.
  const site = JSON.parse(lab.PageConfig.getOption('ukernel'));
  site.address = new URL(lab.PageConfig.getBaseUrl(), location.href).href;
  const asked = new URLSearchParams(location.search).get('path');
  document.head.appendChild(document.createElement('style')).textContent = LATE_PROGRESS;

  const kernel = {
    id: 'ukernel-live:kernel',
    autoStart: true,
    requires: [lite.IKernelSpecs, lite.IKernelClient],
    activate(app, specs, client) {
      const { contents, sessions } = app.serviceManager;
      keepSessionsApart(sessions);
      specs.register({
        spec: { ...site.kernelspec, name: 'ukernel', argv: [], resources: {} },
        create: async options => new Kernel(options, { lab, site, contents })
      });
      // JupyterLite's own only drops the messages that wait, and tells no kernel.
      client.interrupt = async id => (await client.getModel(id)).interrupt();
    }
  };

  // ukernel/book/live.py turns off JupyterLab's own.
  const executor = {
    id: 'ukernel-live:executor',
    autoStart: true,
    provides: lab.INotebookCellExecutor,
    activate: () => ({ runCell: options => runWhenReady(options, lab) })
  };

  const work = {
    id: 'ukernel-live:work',
    autoStart: true,
    requires: [lab.INotebookTracker, lab.IEditorTracker],
    activate(app, notebooks, editors) {
      joinLinesOnReading(app.serviceManager.contents);
      askBeforeReplacing(app.serviceManager.contents, lab);
      downloadUnderOwnName();
      // Several views may show one document.
      const keepers = new WeakMap();
      async function keep(_, { context }) {
        await context.ready;
        if (!keepers.has(context)) {
          if (context.model.cells) {
            watchEdition(context, { app, lab, site });
          }
          keepers.set(context, new Keeper(context, { app, lab, site }));
        }
      }
      startWhenShown(notebooks, app, asked);
      notebooks.widgetAdded.connect(keep);
      editors.widgetAdded.connect(keep);
      const open = text => openLink(text, { app, lab, site });
      app.restored.then(() => open(fragment));
      window.addEventListener('hashchange', event => open(new URL(event.newURL).hash));
    }
  };

  // An editor takes whichever language arrives last, and a slow download would let Python's win.
  const python = {
    id: 'ukernel-live:python',
    autoStart: true,
    requires: [lab.IEditorLanguageRegistry],
    activate: (app, languages) =>
      Promise.all(['text/x-python', 'text/x-ipython'].map(type => languages.getLanguage(type)))
  };
  return [kernel, executor, work, python];
}
