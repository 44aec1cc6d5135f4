// Opens the program that a link carries. ukernel/api/links.py makes such links.

const PREFIX = '#ir=';
const MOST_BYTES = 1_000_000;
// The kernel reads all that follows this line as IR, and none of it as a command.
const HEADER = '%%shared\n';

export async function openLink(fragment, { app, lab, site }) {
  if (!fragment.startsWith(PREFIX)) {
    return;
  }
  // A reload must not bring back a cell that the student has since changed.
  history.replaceState(null, '', location.pathname + location.search);
  let source;
  try {
    source = HEADER + (await unpacked(fragment.slice(PREFIX.length)));
  } catch {
    const text = 'This link holds no program that can be read. It may have been cut short.';
    lab.Notification.error(text, { autoClose: false });
    return;
  }
  const panel = await app.commands.execute('docmanager:open', { path: site.playground });
  await panel.context.ready;
  await panel.revealed;
  const { content: notebook, sessionContext } = panel;
  const { sharedModel } = notebook.model;
  let at = sharedModel.cells.findIndex(cell => cell.getSource() === source);
  if (at < 0) {
    at = sharedModel.cells.length;
    sharedModel.addCell({ cell_type: 'code', source, metadata: { trusted: true } });
  }
  const cell = notebook.widgets[at];
  notebook.activeCellIndex = at;
  await notebook.scrollToItem(at, 'start');
  await lab.NotebookActions.runCells(notebook, [cell], sessionContext);
  await notebook.scrollToCell(cell, 'start');
}

async function unpacked(text) {
  const binary = atob(text.replaceAll('-', '+').replaceAll('_', '/'));
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, stream) {
      size += chunk.length;
      size > MOST_BYTES ? stream.error() : stream.enqueue(chunk);
    }
  });
  const packed = new Blob([Uint8Array.from(binary, each => each.charCodeAt(0))]).stream();
  const plain = packed.pipeThrough(new DecompressionStream('deflate')).pipeThrough(limit);
  return (await new Response(plain).text()).trimEnd();
}
