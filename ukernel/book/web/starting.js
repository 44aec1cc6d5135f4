// Makes sure that each notebook gets a kernel, and that a cell waits for it.

// A reload opens every notebook that was open, and each Python takes seconds and much memory.
export function startWhenShown({ context, sessionContext }, { app, site }) {
  if (context.path === site.asked) {
    return;
  }
  const initialize = sessionContext.initialize.bind(sessionContext);
  const isShown = () =>
    [...app.shell.widgets()].some(each => each.sessionContext === sessionContext && each.isVisible);
  sessionContext.initialize = async () => {
    await app.restored;
    await new Promise(resolve => {
      const look = () => isShown() && resolve();
      app.shell.layoutModified.connect(look, sessionContext);
      look();
    });
    return initialize();
  };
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
