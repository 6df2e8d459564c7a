/** Images of a message. Only those embedded in the run are shown; nothing is ever fetched. */

import { h } from "../dom.js";
import { text } from "./text.js";

/** @param {string} source */
export function image(source) {
  if (!/^data:image\//i.test(source)) return named("Image, not loaded", source);
  const picture = h("img.picture", {
    src: source,
    alt: "Image embedded in the message",
    onerror: () => picture.replaceWith(named("Image, not readable", source)),
  });
  return picture;
}

/**
 * @param {string} caption
 * @param {string} source
 */
function named(caption, source) {
  return h(
    "div.picture-name",
    h("div.caption", caption),
    text(source, { clip: [2, 0], mono: true }),
  );
}
