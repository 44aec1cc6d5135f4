
// Shows one part of one slide at a time. Going forward opens each fold, so the keys skip nothing.

const slides = [...document.querySelectorAll('section')];
const frameOf = slide => slide.querySelector('.frame');
const originals = slides.map(slide => frameOf(slide).firstElementChild.cloneNode(true));
const STEPS = { ArrowRight: 1, ArrowDown: 1, PageDown: 1, ' ': 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1 };
const SWIPE_PIXELS = 60;
let [current, parts, at] = [0, [], 0];

function showPart(index) {
  at = Math.max(0, Math.min(parts.length - 1, index));
  parts[at].show();
  slides[current].querySelector('.part').textContent = parts.length > 1 ? `.${at + 1}` : '';
  history.replaceState(null, '', `#${current + 1}${at ? `.${at + 1}` : ''}`);
}

function showSlide(index, part = 0) {
  current = Math.max(0, Math.min(slides.length - 1, index));
  slides.forEach((slide, each) => slide.classList.toggle('current', each === current));
  parts = partsOf(frameOf(slides[current]));
  showPart(part);
}

function toggle(fold) {
  fold.open = !fold.open;
  parts = partsOf(frameOf(slides[current]));
  const first = (fold.open && fold.children[1]) || fold;
  showPart(parts.findIndex(part => part.holds(first)));
}

function step(direction) {
  // The cells of a table of verdicts are folds too, but are there to be picked from.
  const folds = [...slides[current].querySelectorAll('details:not([open], :has(> summary[style*=absolute]))')];
  const fold = folds.find(each => each.checkVisibility());
  const isFirstPartWith = element => parts.findIndex(part => part.holds(element)) === at;
  if (direction > 0 && fold && isFirstPartWith(fold)) toggle(fold);
  else if (parts[at + direction]) showPart(at + direction);
  else if (slides[current + direction]) showSlide(current + direction, direction > 0 ? 0 : Infinity);
}

function followAddress() {
  const [slide, part] = location.hash.slice(1).split('.').map(text => parseInt(text));
  showSlide((slide || 1) - 1, (part || 1) - 1);
}

/** Takes out what was done to fit the old window, and keeps the folds as they are. */
async function refit() {
  slides.forEach((slide, index) => {
    const fresh = originals[index].cloneNode(true);
    const folds = slide.querySelectorAll('details');
    fresh.querySelectorAll('details').forEach((fold, each) => (fold.open = folds[each].open));
    frameOf(slide).replaceChildren(fresh);
  });
  await Promise.allSettled([...document.images].map(image => image.decode()));
  showSlide(current, at);
}

addEventListener('load', () => {
  document.body.classList.add('showing');
  followAddress();
  addEventListener('hashchange', followAddress);
  addEventListener('resize', refit);
  addEventListener('keydown', event => {
    const pressesAControl = event.key === ' ' && event.target.closest('summary, button');
    if (pressesAControl || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in STEPS) step(event.shiftKey && event.key === ' ' ? -1 : STEPS[event.key]);
    else if (event.key === 'Home') showSlide(0);
    else if (event.key === 'End') showSlide(Infinity, Infinity);
    else return;
    event.preventDefault();
  });
  addEventListener('click', event => {
    const [handle, button] = ['summary', 'footer button'].map(kind => event.target.closest(kind));
    if (handle) {
      event.preventDefault();
      toggle(handle.parentElement);
      handle.focus();
    } else if (button) {
      step(Number(button.value));
      slides[current].querySelector(`button[value="${button.value}"]`).focus();
    }
  });
  let touched;
  addEventListener('touchstart', event => (touched = event.touches[0].clientX));
  addEventListener('touchend', event => {
    const moved = touched - event.changedTouches[0].clientX;
    const box = event.target.closest('.ukernel') ?? frameOf(slides[current]);
    // Where a slide is wider than a phone, the finger is there to move it.
    if (Math.abs(moved) > SWIPE_PIXELS && box.scrollWidth <= box.clientWidth) step(Math.sign(moved));
  });
});
