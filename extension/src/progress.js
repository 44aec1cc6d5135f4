// Draws a progress bar under a running cell. The bar is not an output, so it is never saved.

// ukernel/kernel/progress.py opens this comm once a cell has worked for a second.
const TARGET = 'ukernel.progress';

export function showProgress(panel) {
  const listen = kernel =>
    kernel?.registerCommTarget(TARGET, (comm, opening) => follow(panel, comm, opening));
  listen(panel.sessionContext.session?.kernel);
  panel.sessionContext.kernelChanged.connect((_, change) => listen(change.newValue));
}

function follow(panel, comm, opening) {
  const request = opening.parent_header.msg_id;
  const cell = panel.content.widgets.find(
    cell => cell.outputArea?.future?.msg.header.msg_id === request
  );
  if (!cell) {
    return;
  }
  const box = document.createElement('label');
  box.className = 'ukernel-progress';
  const bar = box.appendChild(document.createElement('progress'));
  const caption = box.appendChild(document.createElement('span'));

  const update = ({ content: { data } }) => {
    caption.textContent = `${data.task}… Interrupt the kernel to stop.`;
    if (data.fraction > 0) {
      bar.value = data.fraction;
    } else {
      bar.removeAttribute('value');
    }
  };
  const remove = () => box.remove();

  update(opening);
  cell.node.appendChild(box);
  comm.onMsg = update;
  comm.onClose = remove;
  // A kernel that dies closes nothing.
  cell.outputArea.future.done.then(remove, remove);
}
