/** The panel's left side for a text log: its lines, each with a menu of its uses. */

import { h } from "../../dom.js";
import { count } from "../../format.js";
import { button, select } from "../../parts.js";

/** @import { Ask, Log, Reading } from "./types.js" */

const LINE_USES = [
  ["", "—"],
  ["start", "Starts a sample"],
  ["start label", "Starts a sample, and a text"],
  ["label", "Labels a text"],
  ["value", "Labels a one-line value"],
  ["sibling", "Labels each sibling's text"],
  ["sibling value", "Labels each sibling's value"],
  ["start user", "Starts a sample, as a user's turn"],
  ["user", "Begins a user's turn"],
  ["assistant", "Begins a model's turn"],
  ["tool", "Begins a tool's result"],
  ["end", "Ends the text above"],
  ["step", "Gives the step"],
];

/**
 * @param {Log} log
 * @param {Reading} reading
 * @param {Ask} ask
 */
export function logRows(log, reading, ask) {
  const { lines, first, page, total, is_missing: isMissing, inline } = log;
  const box = h("input", {
    type: "search",
    placeholder: "Find a line",
    "aria-label": "Find a line",
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    ask({ line: first, find: box.value });
  };
  const rows = lines.map(({ number, text, use }) =>
    h(
      "div.reading-row.reading-line",
      { class: use && "assigned" },
      h("span.muted.num", number),
      h("code", text),
      select(`Line ${number}`, LINE_USES, use, (chosen) =>
        ask({ line: first, mark: { line: number, use: chosen } }),
      ),
    ),
  );
  return [
    h(
      "form.toolbar.reading-switches",
      { onsubmit },
      [box, isMissing && h("span.muted", { role: "status" }, "Not found"), h("span.spacer")],
      h("span.muted.num", `From line ${count(first + 1)}`),
      button("Earlier", () => ask({ line: Math.max(0, first - page) }), { disabled: first === 0 }),
      button("Later", () => ask({ line: first + page }), { disabled: first + page >= total }),
    ),
    inlineLabels(inline, first, ask),
    topSwitch(reading, first, ask),
    rows,
  ];
}

/**
 * For a script that prints its rule or its counter after each sample.
 * @param {Reading} reading
 * @param {number} line the first that is shown
 * @param {Ask} ask
 */
function topSwitch(reading, line, ask) {
  const split = reading.text_log ?? {};
  const checked = Boolean(split.from_top);
  const changed = { ...reading, text_log: { ...split, from_top: !checked || undefined } };
  const onchange = () => ask({ line, reading: changed });
  const box = h("input", { type: "checkbox", checked, onchange });
  const label = h("label", box, "The text above the first start is a sample");
  return (
    [split.start ?? []].flat().length > 0 && h("div.toolbar.reading-switches.reading-top", label)
  );
}

/**
 * Labels in the middle of a line, as in `Q: ... | A: ...`, which a line's menu cannot mark.
 * @param {string[]} labels
 * @param {number} line the first that is shown
 * @param {Ask} ask
 */
function inlineLabels(labels, line, ask) {
  const name = "Label within a line";
  const box = h("input", {
    type: "text",
    placeholder: `${name}, such as | A:`,
    "aria-label": name,
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    ask({ line, label: box.value });
  };
  return h(
    "form.toolbar.reading-switches.reading-inline",
    { onsubmit },
    [box, h("button", { type: "submit" }, "Add")],
    labels.map((label) =>
      button(`${label} ✕`, () => ask({ line, label }), { "aria-label": `Remove ${label}` }),
    ),
  );
}
