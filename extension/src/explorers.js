// An explorer's output holds a widget and a still picture. The widget lives in the kernel, so
// where it was not made by the kernel that this tab talks to, only the picture is kept.

const WIDGET = 'application/vnd.jupyter.widget-view+json';
// ukernel/explorers/explorer.py writes these words.
const STILL = '▶ This is a still picture.';
const STOPPED =
  '<div style="margin:4px 0;padding:2px 8px;border-left:3px solid #c98a1b">' +
  "This explorer's kernel has stopped. Run the cell again.</div>";
const GONE = ['restarting', 'autorestarting', 'terminating', 'dead'];

export function retireDeadExplorers(panel) {
  // The widgets that the kernel has made since this tab met it.
  const alive = new Set();

  function retire(notice = '') {
    for (const cell of panel.model?.cells ?? []) {
      for (let index = 0; index < (cell.outputs?.length ?? 0); index++) {
        const output = cell.outputs.get(index);
        const { [WIDGET]: widget, ...still } = output.data;
        if (widget && !alive.has(widget.model_id) && still['text/html']?.includes(STILL)) {
          still['text/html'] = notice + still['text/html'];
          // The learner has changed nothing, and should not be asked to save.
          const wasDirty = panel.model.dirty;
          cell.outputs.set(index, { ...output.toJSON(), data: still });
          panel.model.dirty = wasDirty;
        }
      }
    }
  }

  function loseKernel() {
    alive.clear();
    retire(STOPPED);
  }

  const session = panel.sessionContext;
  session.iopubMessage.connect((_, { header, content }) => {
    if (header.msg_type === 'comm_open') {
      alive.add(content.comm_id);
    }
  });
  session.statusChanged.connect((_, status) => GONE.includes(status) && loseKernel());
  session.kernelChanged.connect((_, change) => change.oldValue && loseKernel());
  // Cells arrive when the file is opened or reloaded, and when they are pasted or undeleted.
  panel.model.cells.changed.connect(() => queueMicrotask(retire));
  panel.context.ready.then(() => retire());
}
