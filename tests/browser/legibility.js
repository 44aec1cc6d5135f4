// For the text that shows in some elements: the smallest, the faintest, and the same for pictures.
roots => {
  const pen = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const known = (window.measured ??= new Map());
  const once = (key, find) => (known.has(key) || known.set(key, find()), known.get(key));
  const rgba = color => once(color, () => {
    pen.clearRect(0, 0, 1, 1);
    pen.fillStyle = color;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data].map(part => part / 255);
  });
  const over = (top, under, alpha = top[3]) => under.map((part, at) => top[at] * alpha + part * (1 - alpha));
  const linear = part => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const contrast = (a, b) => Math.max(light(a) / light(b), light(b) / light(a));

  /** An element's background, and how a color that is painted on it comes out on the screen. */
  const layers = new Map([[null, { ground: [1, 1, 1], seen: color => color }]]);
  function layer(element) {
    if (!layers.has(element)) {
      const [outer, style] = [layer(element.parentElement), getComputedStyle(element)];
      const opacity = Number(style.opacity);
      layers.set(element, {
        ground: over(rgba(style.backgroundColor), outer.ground),
        seen: opacity === 1 ? outer.seen : color => outer.seen(over(color, outer.ground, opacity)),
      });
    }
    return layers.get(element);
  }

  function* texts(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const { data, parentElement } = walker.currentNode;
      if (data.trim() && parentElement.checkVisibility()) yield [data, parentElement];
    }
  }

  /** The size and contrast of each text in an SVG image, at its own scale. */
  const lettering = source => once(source, () => {
    const host = document.body.appendChild(document.createElement('div'));
    const bytes = Uint8Array.from(atob(source.split(',')[1]), char => char.charCodeAt(0));
    host.attachShadow({ mode: 'open' }).innerHTML = new TextDecoder().decode(bytes);
    const svg = host.shadowRoot.querySelector('svg');
    const shapes = [...svg.querySelectorAll('rect, polygon, path')]
      .map(shape => [getComputedStyle(shape).fill, shape.getBoundingClientRect()])
      .filter(([fill]) => fill !== 'none');
    const found = [...texts(svg)].map(([text, element]) => {
      const [style, box] = [getComputedStyle(element), element.getBoundingClientRect()];
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      const [fill] = shapes.findLast(([, b]) => b.left < x && x < b.right && b.top < y && y < b.bottom);
      const size = parseFloat(style.fontSize) * element.getScreenCTM().a;
      return [text, size, contrast(rgba(style.fill), rgba(fill))];
    });
    host.remove();
    return found;
  });

  const least = { size: [99, ''], pictureSize: [99, ''], contrast: [99, ''] };
  const note = (what, value, text) => value < least[what][0] && (least[what] = [value, text]);
  for (const root of roots) {
    for (const [text, element] of texts(root)) {
      const [style, { ground, seen }] = [getComputedStyle(element), layer(element)];
      note('size', parseFloat(style.fontSize), text);
      note('contrast', contrast(seen(over(rgba(style.color), ground)), seen(ground)), text);
    }
    for (const image of root.querySelectorAll('img[src^="data:image/svg"]')) {
      for (const [text, size, ratio] of image.checkVisibility() ? lettering(image.src) : []) {
        note('pictureSize', (size * image.getBoundingClientRect().width) / image.naturalWidth, text);
        note('contrast', ratio, text);
      }
    }
  }
  return least;
}
