// A draft is what a student has typed in a document: a file's text, or a notebook's cells without
// their outputs. Outputs can be made again, so only drafts decide whether two versions differ.

// `content` is a text, or a notebook as its file has it.
export function draftOf(content) {
  if (typeof content === 'string') {
    return JSON.stringify(content.replace(/\r\n?/g, '\n'));
  }
  return JSON.stringify(content.cells.map(draftOfCell));
}

const draftOfCell = ({ cell_type, source }) => [cell_type, [source].flat().join('')];

// It fits in localStorage, which a notebook with its pictures may not.
export function withoutOutputs(content) {
  if (typeof content === 'string') {
    return content;
  }
  return { ...content, cells: content.cells.map(cell => ({ ...cell, outputs: [] })) };
}

// Cells before and after those that differ stay as they are, so the reader keeps their place.
export function adopt(sharedModel, content) {
  if (typeof content === 'string') {
    sharedModel.setSource(JSON.parse(draftOf(content)));
    return;
  }
  const [ours, theirs] = [sharedModel.getSource(), content].map(({ cells }) =>
    cells.map(cell => draftOfCell(cell).join())
  );
  const most = Math.min(ours.length, theirs.length);
  let before = 0;
  let after = 0;
  while (before < most && ours[before] === theirs[before]) {
    before++;
  }
  while (before + after < most && ours.at(-1 - after) === theirs.at(-1 - after)) {
    after++;
  }
  sharedModel.transact(() => {
    sharedModel.deleteCellRange(before, ours.length - after);
    sharedModel.insertCells(before, content.cells.slice(before, theirs.length - after));
  }, false);
  sharedModel.updateMetadata(content.metadata);
}
