// What the live site adds to JupyterLite: our kernel, saving, and links that carry a program.

import { Kernel } from './kernel.js';
import { openLink } from './links.js';
import { keepWork } from './saving.js';

export async function makePlugins(shared, fragment) {
  const [lite, apputils, coreutils, notebook, services, signaling] = await Promise.all(
    [
      '@jupyterlite/services',
      '@jupyterlab/apputils',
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
      // JupyterLite only drops the cells that wait, and tells no kernel.
      const dropWaiting = client.interrupt.bind(client);
      client.interrupt = async id => {
        await dropWaiting(id);
        (await client.getModel(id)).interrupt();
      };
    }
  };

  const work = {
    id: 'ukernel-live:work',
    autoStart: true,
    requires: [lab.INotebookTracker],
    activate(app, notebooks) {
      notebooks.widgetAdded.connect((_, panel) => keepWork(panel, { app, lab, site }));
      const open = text => openLink(text, { app, lab, site });
      app.restored.then(() => open(fragment));
      window.addEventListener('hashchange', event => open(new URL(event.newURL).hash));
    }
  };
  return [kernel, work];
}
