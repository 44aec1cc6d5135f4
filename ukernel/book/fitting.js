// Cuts a slide into parts that fit the window, by measuring it. Nothing is moved: a part is the set
// of elements that it shows, and the others are hidden.

// The sizes of text, in pixels on a screen of 1280 by 720. A slide takes the largest that fits.
const SIZES = [26, 24, 22, 20, 18.5];
const CUT_SIZE = SIZES.at(-1);
// Pictures are lettered in 13.3 pixels, and are given in ems of 14.
const PICTURE_EM = 14;
const LEAST_PICTURE_SCALE = 0.91;
// A phone keeps text that it can read, and gets more parts.
const LEAST_SCALE = 0.8;
const HEADING = 'h1, h2, h3, h4, summary, .caption';

const windowScale = () => Math.max(LEAST_SCALE, Math.min(innerWidth / 1280, innerHeight / 720));

function wrapped(nodes, display) {
  const wrapper = document.createElement('span');
  wrapper.style.display = display;
  nodes[0].before(wrapper);
  wrapper.append(...nodes);
  return wrapper;
}

/** Gives each line or word of an element's text an element of its own. */
function divideText(element, after, display) {
  const runs = [[]];
  for (const node of [...element.childNodes]) {
    const pieces = node.textContent.split(after).map(text => {
      if (node.childElementCount || text === node.textContent) return node;
      return Object.assign(node.cloneNode(), { textContent: text });
    });
    const distinct = [...new Set(pieces.length ? pieces : [node])];
    if (distinct[0] !== node) node.replaceWith(...distinct);
    for (const piece of distinct) {
      runs.at(-1).push(piece);
      if (after.test(`${piece.textContent.slice(-1)}x`)) runs.push([]);
    }
  }
  return runs.filter(run => run.length).map(run => wrapped(run, display));
}

/** The pieces between which an element may be cut: lines of code, rows of a grid, blocks, words. */
function piecesOf(element) {
  if (element.matches('details:not([open]), img, tr, .row, .strip')) return [];
  if (!element.pieces) {
    const style = getComputedStyle(element);
    const children = [...element.children];
    const hasText = [...element.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
    if (style.display === 'grid') {
      const columns = style.gridTemplateColumns.split(' ').length;
      element.pieces = [];
      while (children.length) element.pieces.push(wrapped(children.splice(0, columns), 'contents'));
      for (const row of element.pieces) row.className = 'row';
    } else if (style.whiteSpace.startsWith('pre')) {
      element.pieces = divideText(element, /(?<=\n)/, 'inline');
    } else {
      element.pieces = hasText ? divideText(element, /(?<= )/, 'inline') : children;
    }
  }
  return element.pieces.length === 1 && !element.pieces[0].childElementCount ? [] : element.pieces;
}

/** A tall picture shrinks as far as its text allows. One that is taller still is shown in strips. */
function fitPicture(image, room) {
  if (!image.naturalWidth) return;
  const proportion = image.naturalWidth / image.naturalHeight;
  const least = image.naturalHeight * LEAST_PICTURE_SCALE * Math.max(1, windowScale());
  const height = Math.max(least, room - 4.4 * CUT_SIZE * windowScale());
  image.style.width = `min(${image.naturalWidth / PICTURE_EM}em, ${height * proportion}px)`;
  image.style.minWidth = `${least * proportion}px`;
  if (least <= room - 12) return;
  const strips = [];
  const overlap = room * 0.1;
  for (let top = 0; top + overlap < least; top += room * 0.8 - overlap) {
    const strip = Object.assign(document.createElement('div'), { className: 'strip' });
    strip.style.maxHeight = `${room * 0.8}px`;
    strip.appendChild(image.cloneNode()).style.cssText = `width:${least * proportion}px;margin-top:${-top}px`;
    strips.push(strip);
  }
  image.replaceWith(...strips);
}

/** The parts of the slide in a frame, as its folds now stand. Each has a method that shows it. */
function partsOf(frame) {
  const content = frame.firstElementChild;
  const setSize = size => (content.style.fontSize = `${size * windowScale()}px`);
  const isTooTall = () => content.offsetHeight > frame.clientHeight;
  const isTooWide = () => [frame, ...frame.querySelectorAll('.ukernel')].some(box => box.scrollWidth > box.clientWidth);
  const fits = size => setSize(size) && !isTooTall() && !isTooWide();

  function reveal(shown) {
    for (const element of content.querySelectorAll('.away')) element.classList.remove('away');
    const around = new Set();
    for (let element of shown) {
      while (element !== content) around.add((element = element.parentElement));
    }
    for (const child of [...around].flatMap(element => [...element.children])) {
      // An open fold keeps its handle.
      const stays = around.has(child) || shown.some(each => each.contains(child)) || child.matches('summary');
      if (!stays) child.classList.add('away');
    }
  }
  const hasRoom = shown => (reveal(shown), !isTooTall());
  const part = shown => ({
    shown,
    holds: element => shown.some(each => each.contains(element) || element.contains(each)),
    show: () => (reveal(shown), SIZES.some(fits)),
  });

  for (const image of content.querySelectorAll('img:not(.strip img)')) fitPicture(image, frame.clientHeight);
  if (part([content]).show() || !isTooTall()) return [part([content])];

  setSize(CUT_SIZE);
  const parts = [[]];
  const isShort = element => element.matches('div') && !element.querySelector('div, img') && element.textContent.length < 90;
  const leadsOn = element => element.matches(HEADING) || isShort(element);

  /** What must be seen with an element: the code that is discussed, or the head of a table. */
  function companions(element) {
    if (element.closest('.afterword')) return [...content.querySelectorAll('.source')];
    return [...(element.closest('table')?.querySelectorAll(':scope > thead') ?? [])];
  }

  function place(element) {
    const last = parts.at(-1);
    const wanted = [...companions(element), element];
    if (hasRoom([...last, ...wanted])) return last.push(...wanted);
    // A heading goes with what follows it.
    const heads = last.slice(last.findLastIndex(each => !leadsOn(each)) + 1).slice(-2);
    const beginWith = shown => {
      if (!hasRoom(shown)) return false;
      parts[parts.length - 1] = last.filter(each => !(heads.includes(each) && shown.includes(each)));
      return parts.push(shown);
    };
    if (beginWith([...heads, ...wanted])) return;
    reveal([element]);
    const pieces = piecesOf(element);
    if (pieces.length) return pieces.forEach(place);
    if (wanted.length > 1 && hasRoom([...last, element])) return last.push(element);
    beginWith([...heads.slice(-1), element]) || parts.push([element]);
  }

  [...content.children].forEach(place);
  const says = element => !element.matches('summary') && (element.textContent.trim() || element.matches('img, :has(img)'));
  return parts.filter(shown => shown.some(says)).map(part);
}
