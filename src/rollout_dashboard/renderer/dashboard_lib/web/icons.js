/** The page's line icons, each a path on a 16 by 16 grid. */

import { svg } from "./dom.js";

const PATHS = {
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.4 10.4L14 14",
  close: "M4 4l8 8M12 4l-8 8",
  theme: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1",
  help: "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13M6.2 6.3a1.8 1.8 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.2M8 11.3v.1",
  download: "M8 2.5v8M4.8 7.5L8 10.7l3.2-3.2M3 13.5h10",
  pin: "M5.5 2.5h5M6.3 2.5v4L4 9.5h8l-2.3-3v-4M8 9.5V14",
  up: "M3.5 10 8 5.5l4.5 4.5",
  down: "M3.5 6 8 10.5 12.5 6",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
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
