/** Stretches of a long transcript that are drawn only once they are needed. */

import { h } from "../dom.js";
import { patch } from "./patch.js";

/** @import { Child } from "../dom.js" */

/** @type {WeakMap<Node, {start: number, end: number, rows: () => Child, isDrawn: boolean}>} */
const stretches = new WeakMap();

/**
 * @param {number} start the index of its first message
 * @param {number} end past its last
 * @param {() => Child} rows
 */
export function deferred(start, end, rows) {
  const element = h("div.deferred", { "data-start": start });
  const stretch = { start, end, rows, isDrawn: false };
  stretches.set(element, stretch);
  return Object.assign(element, {
    /** @param {Node} newer the same stretch of a later version of the rollout */
    takeOver(newer) {
      Object.assign(stretch, stretches.get(newer), { isDrawn: stretch.isDrawn });
      if (stretch.isDrawn) patch(element, stretch.rows());
    },
  });
}

/** @param {Element} element drawn now, if it is a stretch that has not been */
export function drawStretch(element) {
  const stretch = stretches.get(element);
  if (!stretch || stretch.isDrawn) return;
  stretch.isDrawn = true;
  patch(element, stretch.rows());
}

/**
 * @param {Element} parent
 * @param {number[]} [turns] the message indices that are needed; by default all
 */
export function drawTurns(parent, turns) {
  for (const element of parent.querySelectorAll(".deferred")) {
    const { start = 0, end = 0 } = stretches.get(element) ?? {};
    if (!turns || turns.some((index) => index >= start && index < end)) drawStretch(element);
  }
}

/**
 * Draw stretches shortly before they scroll into sight.
 * @param {HTMLElement} scroller
 * @returns {() => void} to be called when there are new ones
 */
export function drawAhead(scroller) {
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) if (isIntersecting) drawStretch(target);
    },
    { root: scroller, rootMargin: "200% 0px" },
  );
  return () => {
    observer.disconnect();
    for (const element of scroller.querySelectorAll(".deferred")) observer.observe(element);
  };
}
