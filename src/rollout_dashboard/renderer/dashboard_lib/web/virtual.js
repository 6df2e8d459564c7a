/**
 * A scrolling list of equally tall rows that draws only those in sight.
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

/**
 * @param {object} options
 * @param {string} options.label
 * @param {number} options.rowHeight in pixels
 * @param {(index: number) => HTMLElement} options.row
 */
export function virtualList({ label, rowHeight, row }) {
  const track = h("div.virtual-track", { style: { "--row-height": `${rowHeight}px` } });
  const element = h("div.virtual", { tabindex: 0, role: "group", "aria-label": label }, track);
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  let count = 0;
  /** How far down the whole list the window is, and where on the track. */
  let [offset, scrollTop] = [0, 0];
  let settling = 0;

  const listRange = () => Math.max(0, count * rowHeight - element.clientHeight);
  const trackRange = () => Math.min(listRange(), TALLEST_TRACK - element.clientHeight);

  /** @param {number} target pixels down the whole list */
  function scrollTo(target) {
    offset = Math.max(0, Math.min(target, listRange()));
    element.scrollTop = rescale(offset, listRange(), trackRange());
    scrollTop = element.scrollTop;
    draw();
  }

  function draw() {
    const first = Math.max(0, Math.floor(offset / rowHeight) - SPARE_ROWS);
    const bottom = Math.ceil((offset + element.clientHeight) / rowHeight);
    const end = Math.min(count, bottom + SPARE_ROWS);
    for (const index of drawn.keys()) if (index < first || index >= end) discard(index);
    for (let index = end - 1; index >= first; index--) {
      const line = drawn.get(index) ?? track.insertBefore(row(index), drawn.get(index + 1) ?? null);
      drawn.set(index, line);
      line.style.setProperty("top", `${index * rowHeight - offset + scrollTop}px`);
    }
  }

  /** @param {number} index */
  function discard(index) {
    if (drawn.get(index)?.contains(document.activeElement)) element.focus({ preventScroll: true });
    drawn.get(index)?.remove();
    drawn.delete(index);
  }

  function redraw() {
    for (const index of drawn.keys()) discard(index);
    draw();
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
    /** Draw the rows in sight again, because what `row` gives has changed. */
    redraw,
    /** The index of the first row in sight. */
    first: () => Math.floor(offset / rowHeight),
    /**
     * @param {number} total
     * @param {number} [inserted] how many rows appeared above those in sight, which stay put
     */
    setCount(total, inserted = 0) {
      count = total;
      track.style.setProperty("height", `${Math.min(count * rowHeight, TALLEST_TRACK)}px`);
      for (const index of drawn.keys()) discard(index);
      // Setting the scroll position would cut a glide short, so do it only when needed.
      if (inserted || offset > listRange() || listRange() > trackRange()) {
        scrollTo(offset + inserted * rowHeight);
      } else draw();
    },
    /** @param {number} index a row to bring into sight, by the shortest move */
    reveal(index) {
      const top = index * rowHeight;
      scrollTo(Math.min(top, Math.max(offset, top + rowHeight - element.clientHeight)));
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
