/** The one floating tip that charts and marks share. */

import { fill, h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const GAP = 12;
const tip = h("div.tooltip", { role: "status", hidden: true });
document.body.append(tip);
addEventListener("hashchange", hideTip);
addEventListener("scroll", hideTip, true);

/**
 * Show the tip beside a point of the window, on whichever side has room.
 * @param {number} x
 * @param {number} y
 * @param {Child} content
 */
export function showTip(x, y, content) {
  fill(tip, content).hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = x + GAP + width < innerWidth ? x + GAP : x - GAP - width;
  const top = y + GAP + height < innerHeight ? y + GAP : y - GAP - height;
  tip.style.setProperty("translate", `${Math.max(0, left)}px ${Math.max(0, top)}px`);
}

export function hideTip() {
  tip.hidden = true;
}

/**
 * Give an element a tip while the pointer is over it.
 * @template {HTMLElement | SVGElement} Target
 * @param {Target} element
 * @param {() => Child} content
 */
export function tooltip(element, content) {
  element.addEventListener("pointerenter", () => {
    const { left, bottom } = element.getBoundingClientRect();
    showTip(left, bottom - GAP / 2, content());
  });
  element.addEventListener("pointerleave", hideTip);
  element.addEventListener("click", hideTip);
  return element;
}
