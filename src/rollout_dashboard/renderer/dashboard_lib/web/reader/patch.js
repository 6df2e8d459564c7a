/** Updates a list of rows in place, so that selection, focus and unfolded text survive. */

import { fill, h } from "../dom.js";
import { blocksIn } from "./text.js";

/** @import { Child } from "../dom.js" */

/**
 * What each row said when it was drawn, before the user unfolded or marked any of it.
 * @type {WeakMap<Node, string>}
 */
const drawnAs = new WeakMap();

/**
 * Like `fill`, but a row that would be drawn the same is left untouched. A deferred stretch stays
 * too, and updates its own rows.
 * @param {Element} parent
 * @param {Child} children
 */
export function patch(parent, children) {
  const fresh = [...fill(h("div"), children).childNodes];
  const old = new Map([...parent.childNodes].map((row) => [drawnAs.get(row), row]));
  const rows = fresh.map((row) => {
    const wording = `${row instanceof Element && row.getAttribute("data-start")} ${row.textContent}`;
    const twin = old.get(wording);
    old.delete(wording);
    drawnAs.set(row, wording);
    if (twin && "takeOver" in twin && twin.takeOver instanceof Function) twin.takeOver(row);
    else if (!twin || !sameTexts(twin, row)) return row;
    return twin;
  });
  const kept = new Set(rows);
  for (const row of [...parent.childNodes]) if (!kept.has(row)) row.remove();
  let next = parent.firstChild;
  for (const row of rows) {
    if (row === next) next = row.nextSibling;
    else parent.insertBefore(row, next);
  }
}

/**
 * Clipped text is not on the page, so it is compared apart.
 * @param {Node} a
 * @param {Node} b
 */
function sameTexts(a, b) {
  const [first, second] = [a, b].map((row) => (row instanceof Element ? blocksIn(row) : []));
  return first.length === second.length && first.every(({ text }, at) => text === second[at].text);
}
