// What the live site adds to JupyterLite: our kernel, saving, and links that carry a program.

import { joinLinesOnReading } from './files.js';
import { Kernel } from './kernel.js';
import { openLink } from './links.js';
import { keepWork } from './saving.js';

export async function makePlugins(shared, fragment) {
  const [lite, apputils, editor, coreutils, notebook, services, signaling] = await Promise.all(
    [
      '@jupyterlite/services',
      '@jupyterlab/apputils',
      '@jupyterlab/codemirror',
      '@jupyterlab/coreutils',
      '@jupyterlab/notebook',
      '@jupyterlab/services',
      '@lumino/signaling'
    ].map(shared)
  );
  const lab = { ...apputils, ...coreutils, ...notebook, ...services, ...signaling };
  // ukernel/book/live.py writes this.
  const site = JSON.parse(lab.PageConfig.getOption('ukernel'));
  site.address = new URL(lab.PageConfig.getBaseUrl(), location.href).href;

  const kernel = {
    id: 'ukernel-live:kernel',
    autoStart: true,
    requires: [lite.IKernelSpecs, lite.IKernelClient],
    activate(app, specs, client) {
      const { contents } = app.serviceManager;
      specs.register({
        spec: { ...site.kernelspec, name: 'ukernel', argv: [], resources: {} },
        create: async options => new Kernel(options, { lab, site, contents })
      });
      // JupyterLite's own only drops the messages that wait, and tells no kernel.
      client.interrupt = async id => (await client.getModel(id)).interrupt();
    }
  };

  const work = {
    id: 'ukernel-live:work',
    autoStart: true,
    requires: [lab.INotebookTracker],
    activate(app, notebooks) {
      joinLinesOnReading(app.serviceManager.contents);
      notebooks.widgetAdded.connect((_, panel) => keepWork(panel, { app, lab, site }));
      const open = text => openLink(text, { app, lab, site });
      app.restored.then(() => open(fragment));
      window.addEventListener('hashchange', event => open(new URL(event.newURL).hash));
    }
  };

  // An editor takes whichever language arrives last, and a slow download would let Python's win.
  const python = {
    id: 'ukernel-live:python',
    autoStart: true,
    requires: [editor.IEditorLanguageRegistry],
    activate: (app, languages) =>
      Promise.all(['text/x-python', 'text/x-ipython'].map(type => languages.getLanguage(type)))
  };
  return [kernel, work, python];
}
