
// Keys turn the slides, and each slide is scaled to fill the window. Without this, they scroll.

const slides = [...document.querySelectorAll('section')];
const STEPS = { ArrowRight: 1, PageDown: 1, ' ': 1, ArrowLeft: -1, PageUp: -1, Home: -Infinity, End: Infinity };

function fit(slide) {
  const frame = slide.querySelector('.frame');
  const wide = [...slide.querySelectorAll('pre, .ukernel')];
  const overflows = () =>
    frame.scrollHeight > frame.clientHeight || wide.some(box => box.scrollWidth > box.clientWidth + 1);
  const zoom = scale => (frame.firstElementChild.style.zoom = (scale * innerWidth) / 1280);
  for (let scale = 1.4; scale > 0.68; scale *= 0.94) {
    zoom(scale);
    if (!overflows()) return;
  }
  // It would fit only where nobody could read it, so it scrolls.
  zoom(0.9);
}

function current() {
  return Math.round(scrollY / innerHeight);
}

addEventListener('keydown', event => {
  const opensAFold = event.key === ' ' && event.target.closest('summary');
  if (event.key in STEPS && !opensAFold && !(event.altKey || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    const slide = slides[Math.max(0, Math.min(slides.length - 1, current() + STEPS[event.key]))];
    slide.scrollIntoView();
    history.replaceState(null, '', `#${slide.id}`);
  }
});
addEventListener('toggle', event => fit(event.target.closest('section')), true);
for (const name of ['load', 'resize']) addEventListener(name, () => slides.forEach(fit));
