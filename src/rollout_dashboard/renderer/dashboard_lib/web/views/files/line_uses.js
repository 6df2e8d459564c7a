/** What a line of a log can do: a short menu of the usual uses, and the rare ones a step further. */

import { h } from "../../dom.js";
import { button } from "../../parts.js";
import { groupedSelect } from "./controls.js";

/** @import { Reading } from "./types.js" */

/** @typedef {[string, string[][]]} Group a heading, and uses that are a value and its text */

const MORE = "more";
/** @type {Group[]} */
const USUAL = [
  [
    "Between samples",
    [
      ["start", "Starts a sample"],
      ["start label", "Starts a sample, and a text"],
      ["end", "Ends the text above"],
      ["step", "Gives the step"],
    ],
  ],
  [
    "Within a sample",
    [
      ["label", "Labels a text"],
      ["value", "Labels a one-line value"],
    ],
  ],
];
/** @type {Group} */
const SIBLINGS = [
  "Several replies",
  [
    ["sibling", "Labels each sibling's text"],
    ["sibling value", "Labels each sibling's value"],
    ["sibling end", "Ends each sibling"],
  ],
];
/** @type {Group} */
const TURNS = [
  "A conversation",
  [
    ["start user", "Starts a sample, as a user's turn"],
    ["user", "Begins a user's turn"],
    ["assistant", "Begins a model's turn"],
    ["tool", "Begins a tool's result"],
  ],
];
/** @type {Group[]} */
const RARE = [
  SIBLINGS,
  TURNS,
  ["No labels", [["start kept", "Is a sample's first line"]]],
  ["Step printed below", [["step below", "Gives the step of those above"]]],
];

/**
 * A line's menu. A log that has siblings or turns needs them for its other lines too.
 * @param {number} number the line's
 * @param {string} current its use
 * @param {Reading} reading
 * @param {(use: string) => void} choose
 */
export function useMenu(number, current, { text_log: split = {} }, choose) {
  const isInUse = (/** @type {Group} */ group) =>
    group[1].some(([use]) => use === current) ||
    (group === SIBLINGS && [split.repeated ?? [], split.ends_sibling ?? []].flat().length > 0) ||
    (group === TURNS && Object.keys(split.turns ?? {}).length > 0);
  const groups = [...USUAL, ...RARE.filter(isInUse)];
  const menu = groupedSelect(`Line ${number}`, groups, current, (use) => {
    if (use !== MORE) return choose(use);
    menu.value = current;
    showRareUses(menu, number, choose);
  });
  menu.append(h("option", { value: MORE }, "More uses…"));
  return menu;
}

/**
 * Under the menu's line, until one is chosen or the lines are drawn again.
 * @param {HTMLSelectElement} menu
 * @param {number} number the line's
 * @param {(use: string) => void} choose
 */
function showRareUses(menu, number, choose) {
  const close = () => {
    list.remove();
    menu.focus();
  };
  const offer = (/** @type {string[]} */ [use, text]) =>
    button(text, () => {
      close();
      choose(use);
    });
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };
  const list = h(
    "div.reading-uses",
    { role: "group", "aria-label": `More uses of line ${number}`, onkeydown },
    RARE.map(([title, uses]) => [h("span.muted", title), h("div.toolbar", uses.map(offer))]),
    button("✕", close, { class: "quiet", "aria-label": "Close the further uses" }),
  );
  document.querySelector(".reading-uses")?.remove();
  menu.closest(".reading-line")?.after(list);
  list.querySelector("button")?.focus();
  list.scrollIntoView({ block: "nearest" });
}
