// Tells the kernel the notebook's code cells, so that it can say which one to run first.

import { NotebookActions } from '@jupyterlab/notebook';
import { KernelMessage } from '@jupyterlab/services';
import { UUID } from '@lumino/coreutils';

// ukernel/kernel/prerequisites.py listens for this comm.
const TARGET = 'ukernel.outline';

export function shareOutline(panel) {
  let sent = '';

  function share(_, { notebook }) {
    const kernel = panel.sessionContext.session?.kernel;
    if (notebook !== panel.content || !kernel) {
      return;
    }
    const cells = [...panel.model.cells]
      .filter(cell => cell.type === 'code')
      .map(cell => [cell.id, cell.sharedModel.getSource()]);
    const text = JSON.stringify([kernel.id, cells]);
    // Another kernel would complain of a comm that it does not know.
    if (kernel.name === 'ukernel' && text !== sent) {
      sent = text;
      send(kernel, cells);
    }
  }

  NotebookActions.executionScheduled.connect(share, panel);
  // A kernel that restarts keeps its ID, and forgets the rest.
  panel.sessionContext.connectionStatusChanged.connect(() => (sent = ''));
  panel.sessionContext.statusChanged.connect((_, status) => {
    sent = ['idle', 'busy'].includes(status) ? sent : '';
  });
}

// A comm that JupyterLab made would go to a subshell, and could arrive after the cell.
function send(kernel, cells) {
  const comm_id = UUID.uuid4();
  const contents = {
    comm_open: { comm_id, target_name: TARGET, data: { cells } },
    comm_close: { comm_id, data: {} }
  };
  for (const [msgType, content] of Object.entries(contents)) {
    const options = { msgType, content, channel: 'shell', session: kernel.clientId };
    kernel.sendShellMessage(KernelMessage.createMessage(options));
  }
}
