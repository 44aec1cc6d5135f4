// Presses the right arrow to the end of a deck. It tells of each stop, and of what was never shown.
measure => {
  const [stops, seen] = [[], new Set()];
  const HIDDEN = '.away, details:not([open])';
  function see(element) {
    if (element.matches('.away')) return;
    if (element.matches('details:not([open])')) see(element.firstElementChild);
    else if (element.querySelector(HIDDEN)) [...element.children].forEach(see);
    else seen.add(element);
  }
  const unseen = element =>
    seen.has(element) ? [] : element.childElementCount ? [...element.children].flatMap(unseen) : [element];
  const scrolls = box => box.scrollWidth > box.clientWidth + 1;
  const state = () => `${location.hash} ${document.querySelectorAll('details[open]').length}`;

  for (let before = ''; before !== state(); ) {
    before = state();
    const frame = document.querySelector('.current .frame');
    see(frame);
    const measured = measure([frame]);
    stops.push({
      address: location.hash,
      isEmpty: !measured.size[1] && !measured.pictureSize[1],
      isTooTall: frame.scrollHeight > frame.clientHeight + 1,
      isTooWide: [frame, ...frame.querySelectorAll('pre, table, .ukernel')].some(scrolls),
      measured,
    });
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight', bubbles: true }));
  }
  // The reasons in a table of verdicts are opened by hand.
  const counts = each => (each.textContent.trim() || each.matches('img')) && !each.closest('summary[style*=absolute] + div');
  const skipped = [...document.querySelectorAll('.frame')].flatMap(unseen).filter(counts);
  return [stops, skipped.map(each => each.textContent)];
}
