/** The reader's icons, each one path on a grid of 16. */

import { svg } from "../dom.js";

const PATHS = {
  up: "M3.5 10 8 5.5l4.5 4.5",
  down: "M3.5 6 8 10.5 12.5 6",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  close: "M4.5 4.5l7 7m0-7-7 7",
  copy: "M5.5 5.5h8v8h-8zM2.5 10.5v-8h8",
  link: "M6.5 9.5l3-3M7.5 4.5l1.2-1.2a2.83 2.83 0 0 1 4 4l-1.2 1.2M8.5 11.5l-1.2 1.2a2.83 2.83 0 0 1-4-4l1.2-1.2",
  star: "M8 1.9l1.85 3.9 4.25.55-3.1 2.95.8 4.25L8 11.5l-3.8 2.05.8-4.25-3.1-2.95 4.25-.55z",
  tag: "M2.5 2.5h5l6 6-5 5-6-6zM5.3 5.3h.01",
  note: "M2.5 3h11v8H7.5l-3 2.5V11h-2z",
};

/** @param {keyof typeof PATHS} name */
export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", "aria-hidden": true };
  return svg("svg.icon", attributes, svg("path", { d: PATHS[name] }));
}
