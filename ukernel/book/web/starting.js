// Makes sure that each notebook gets a kernel, and that a cell waits for it.

// A reload opens every notebook that was open, and each Python takes seconds and much memory.
// So one starts when its notebook is shown. `asked` is the file that the page's address names.
export function startWhenShown(notebooks, app, asked) {
  const shown = is =>
    new Promise(resolve => {
      const look = () => {
        if ([...app.shell.widgets()].some(each => each.isVisible && is(each.context))) {
          app.shell.layoutModified.disconnect(look);
          resolve();
        }
      };
      app.shell.layoutModified.connect(look);
      look();
    });
  // Last time's notebook is in front until the asked one arrives, which it may never do.
  const settled = new Promise(resolve => {
    app.restored.then(() => asked && shown(each => each?.path === asked)).then(resolve);
    for (const type of ['pointerdown', 'keydown']) {
      window.addEventListener(type, resolve, { once: true, capture: true });
    }
  });
  notebooks.widgetAdded.connect((_, { context, sessionContext }) => {
    const initialize = sessionContext.initialize.bind(sessionContext);
    if (context.path !== asked) {
      sessionContext.initialize = () =>
        settled.then(() => shown(each => each === context)).then(initialize);
    }
  });
}

// Until a notebook has its session, JupyterLab would clear a cell and drop it, or start a second
// kernel and then ask which to use.
export async function runWhenReady(options, lab) {
  const { cell, sessionContext } = options;
  if (cell.model.type === 'code' && sessionContext?.kernelDisplayStatus === 'initializing') {
    cell.model.executionState = 'running';
    await sessionContext.ready;
    if (cell.isDisposed) {
      return false;
    }
    cell.model.executionState = 'idle';
  }
  return lab.runCell(options);
}

// JupyterLite takes two sessions of one name for the same, even in different folders, and the
// second notebook then ends the first one's kernel. JupyterLab sets the name again afterward.
export function keepSessionsApart(sessions) {
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...rest) => startNew({ ...options, name: options.path }, ...rest);
}
