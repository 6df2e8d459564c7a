/**
 * A scrolling list that draws only the rows in sight. All are equally tall, but one may be expanded.
 *
 * Browsers cap an element's height, so a long list scrolls within a shorter track. The wheel and
 * the keys still move it pixel for pixel; only dragging the scrollbar moves it in proportion.
 */

import { h } from "./dom.js";

const TALLEST_TRACK = 6_000_000;
/** Near both ends, track and list move together, so that the wheel can reach the last row. */
const EDGE = 50_000;
/** A larger move than this is the scrollbar being dragged. */
const LONGEST_GLIDE = 3_000;
const SPARE_ROWS = 4;
const NONE_EXPANDED = { index: 0, extra: 0 };

/**
 * @param {object} options
 * @param {string} options.label
 * @param {number} options.rowHeight in pixels
 * @param {(index: number) => HTMLElement} options.row
 */
export function virtualList({ label, rowHeight, row }) {
  const track = h("div.virtual-track");
  const element = h("div.virtual", { tabindex: 0, role: "group", "aria-label": label }, track);
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  let count = 0;
  /** How far down the whole list the window is, and where on the track. */
  let [offset, scrollTop] = [0, 0];
  let settling = 0;

  let expanded = NONE_EXPANDED;

  /** @param {number} index */
  const topOf = (index) => index * rowHeight + (index > expanded.index ? expanded.extra : 0);
  /** @param {number} y */
  const indexAt = (y) => {
    const start = expanded.index * rowHeight;
    return Math.floor((y < start ? y : Math.max(start, y - expanded.extra)) / rowHeight);
  };
  const listRange = () => Math.max(0, topOf(count) - element.clientHeight);
  const trackRange = () => Math.min(listRange(), TALLEST_TRACK - element.clientHeight);

  /** @param {number} target pixels down the whole list */
  function scrollTo(target) {
    offset = Math.max(0, Math.min(target, listRange()));
    element.scrollTop = rescale(offset, listRange(), trackRange());
    scrollTop = element.scrollTop;
    draw();
  }

  function draw() {
    const first = Math.max(0, indexAt(offset) - SPARE_ROWS);
    const end = Math.min(count, indexAt(offset + element.clientHeight) + 1 + SPARE_ROWS);
    for (const index of drawn.keys()) if (index < first || index >= end) discard(index);
    for (let index = end - 1; index >= first; index--) {
      const line = drawn.get(index) ?? track.insertBefore(row(index), drawn.get(index + 1) ?? null);
      drawn.set(index, line);
      line.style.setProperty("top", `${topOf(index) - offset + scrollTop}px`);
      line.style.setProperty("height", `${topOf(index + 1) - topOf(index)}px`);
    }
  }

  /** @param {number} index */
  function discard(index) {
    if (drawn.get(index)?.contains(document.activeElement)) element.focus({ preventScroll: true });
    drawn.get(index)?.remove();
    drawn.delete(index);
  }

  element.addEventListener("scroll", () => {
    const moved = element.scrollTop - scrollTop;
    if (!moved) return;
    scrollTop = element.scrollTop;
    const scaled = listRange() > trackRange();
    const inside = scrollTop > 0 && scrollTop < trackRange() - 1;
    const gliding = scaled && inside && Math.abs(moved) < LONGEST_GLIDE;
    offset = gliding ? offset + moved : rescale(scrollTop, trackRange(), listRange());
    draw();
    clearTimeout(settling);
    if (gliding) settling = setTimeout(() => scrollTo(offset), 250);
  });
  new ResizeObserver(() => scrollTo(offset)).observe(element);

  return {
    element,
    /** The indexes of the first and last row in sight. */
    first: () => indexAt(offset),
    last: () => Math.min(count - 1, indexAt(offset + element.clientHeight)),
    /**
     * Change the rows, and keep those in sight where they are.
     * @param {number} total
     * @param {number} [inserted] how many rows appeared above those in sight
     * @param {{index: number, extra: number} | null} [expand] a row to make taller, in pixels
     */
    setCount(total, inserted = 0, expand = null) {
      const [first, last] = [indexAt(offset), indexAt(offset + element.clientHeight)];
      // A row that was clicked open stays under the pointer while the one above it closes.
      const opened = expand ? expand.index - inserted : -1;
      const anchor = opened >= first && opened <= last ? opened : first;
      const before = topOf(anchor);
      [count, expanded] = [total, expand ?? NONE_EXPANDED];
      const moved = topOf(anchor + inserted) - before;
      track.style.setProperty("height", `${Math.min(topOf(count), TALLEST_TRACK)}px`);
      for (const index of drawn.keys()) discard(index);
      // Setting the scroll position would cut a glide short, so do it only when needed.
      if (moved || offset > listRange() || listRange() > trackRange()) scrollTo(offset + moved);
      else draw();
    },
    /**
     * Bring a row into sight by the shortest move.
     * @param {number} index
     * @param {number} [from] with `to`, the pixels of it that matter most
     * @param {number} [to]
     */
    reveal(index, from = 0, to = rowHeight) {
      const [top, bottom] = [topOf(index), topOf(index + 1)];
      const fits = bottom - top <= element.clientHeight;
      const [start, end] = fits ? [top, bottom] : [top + from, top + to];
      scrollTo(Math.min(start, Math.max(offset, end - element.clientHeight)));
    },
  };
}

/**
 * Map a position in one range to another: unchanged near both ends, stretched between.
 * @param {number} position
 * @param {number} from
 * @param {number} to
 */
function rescale(position, from, to) {
  if (from === to || position <= EDGE) return position;
  if (position >= from - EDGE) return to - (from - position);
  return EDGE + ((position - EDGE) * (to - 2 * EDGE)) / (from - 2 * EDGE);
}
