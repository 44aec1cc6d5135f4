// What a reader sees of a lesson's stored outputs. Playwright's own selectors are much
// slower on so large a page.
async ({ node, content }, errors) => {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const inOutputs = selector => all(node, `.jp-OutputArea :is(${selector})`);
  const box = element => element.getBoundingClientRect();
  const widthOf = image => image.decode().then(() => image.naturalWidth, () => 0);

  const puzzles = content.widgets
    .filter(cell => cell.model.sharedModel.getSource().startsWith('%%puzzle'))
    .map(cell => cell.outputArea.node.innerText.trim());

  // The verdicts of a table stand side by side. Other folds have a margin, and are stacked.
  const rows = inOutputs('div:has(> details:not([style*=margin]) + details)');
  rows.flatMap(row => all(row, 'details')).forEach(fold => (fold.open = true));
  const verdicts = rows.filter(row => row.checkVisibility()).map(row => ({
    width: box(row).width,
    handleTops: all(row, ':scope > details > summary').map(each => box(each).top),
    reasonWidths: all(row, ':scope > details > summary + div').map(each => box(each).width),
  }));
  return {
    puzzles,
    verdicts,
    views: inOutputs('.ukernel').length,
    errors: inOutputs(errors).length,
    lacksWidget: node.textContent.includes('Error displaying widget'),
    pictures: inOutputs('img').length,
    pictureWidths: await Promise.all(all(node, '.jp-Cell img').map(widthOf)),
  };
}
