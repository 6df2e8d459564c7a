/** The panel's left side for a text log: its lines, each with a menu of its uses. */

import { h } from "../../dom.js";
import { count, plural } from "../../format.js";
import { button } from "../../parts.js";
import { checkbox } from "./controls.js";
import { useMenu } from "./line_uses.js";

/** @import { Ask, Line, Log, Reading } from "./types.js" */

/** A log with no marks: all of it is the model's text. */
export const UNSPLIT = { text_log: {}, fields: { content_completion: "text" } };

/**
 * @param {Log} log
 * @param {Reading} reading
 * @param {Ask} ask
 */
export function logRows(log, reading, ask) {
  const { lines, first, page, total, is_missing: isMissing } = log;
  const box = h("input", {
    type: "search",
    placeholder: "Find a line",
    "aria-label": "Find a line",
  });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    ask({ line: first, find: box.value, scroll: true });
  };
  const turn = (/** @type {number} */ line) => () => ask({ line, scroll: true });
  return [
    h(
      "form.toolbar.reading-switches",
      { onsubmit },
      [box, isMissing && h("span.muted", { role: "status" }, "Not found"), h("span.spacer")],
      h("span.muted.num", `From line ${count(first + 1)}`),
      button("Earlier", turn(Math.max(0, first - page)), { disabled: first === 0 }),
      button("Later", turn(first + page), { disabled: first + page >= total }),
    ),
    h("div.toolbar.reading-switches", inlineLabel(first, ask), topSwitch(reading, first, ask)),
    markerList(log, ask),
    patternList(reading, first, ask),
    lines.map((line) => lineRow(line, first, reading, ask)),
  ];
}

/**
 * @param {Line} shown
 * @param {number} line the first that is shown
 * @param {Reading} reading
 * @param {Ask} ask
 */
function lineRow({ number, text, use, marker, matched = 0, choices = [] }, line, reading, ask) {
  const mark = (/** @type {object} */ how) => ask({ line, mark: { line: number, use, ...how } });
  const opening = button(text.slice(0, matched), () => ask({ line, focus: number }), {
    class: "reading-matched",
    title: "Choose how much of the line must recur",
  });
  const choice = (/** @type {typeof choices[number]} */ one) =>
    button(
      [h("code", shortened(one.words)), h("span.muted", plural(one.count, "line"))],
      () => mark({ marker: one.marker }),
      {
        ...{ class: "reading-choice", "aria-pressed": one.marker === marker },
        ...{ "aria-label": `Lines like ${one.words}`, title: one.words },
      },
    );
  return [
    h(
      "div.reading-row.reading-line",
      { class: use && "assigned" },
      h("span.muted.num", number),
      h("code", matched > 0 && opening, text.slice(matched)),
      useMenu(number, use, reading, (chosen) => mark({ use: chosen })),
    ),
    choices.length > 1 &&
      h("div.toolbar.reading-choices", h("span.muted", "For all lines like"), choices.map(choice)),
  ];
}

/**
 * The markers of one line differ at their ends, so a long one loses its middle.
 * @param {string} words
 */
function shortened(words) {
  const letters = [...words];
  if (letters.length <= 38) return words;
  const [head, tail] = [letters.slice(0, 12).join(""), letters.slice(-24).join("")];
  return `${head.replace(/ \S*$/, "")} … ${tail.replace(/^\S* +/, "")}`;
}

/**
 * Every mark, since its lines may be far from those that are shown.
 * @param {Log} log
 * @param {Ask} ask
 */
function markerList({ markers, first: line }, ask) {
  if (!markers.length) return null;
  const chip = (/** @type {Log["markers"][number]} */ one) =>
    h(
      "span.reading-marker",
      button(
        h("code", { class: one.count ? "" : "muted" }, shortened(one.words)),
        () => ask({ line, show_marker: one.marker, scroll: true }),
        {
          "aria-label": `Show ${one.words}`,
          title: `${plural(one.count, "line")} of this file`,
        },
      ),
      button("✕", () => ask({ line, unmark: one.marker }), { "aria-label": `Remove ${one.words}` }),
    );
  const clear = () => ask({ line, reading: UNSPLIT, at: 0, other_texts: [] });
  return h(
    "div.toolbar.reading-switches.reading-markers",
    [h("span.muted", "Marked"), markers.map(chip)],
    button("Clear all", clear, { class: "reading-link" }),
  );
}

/**
 * The format of each printed line, to be edited as text. An emptied one is removed.
 * @param {Reading} reading
 * @param {number} line the first that is shown
 * @param {Ask} ask
 */
function patternList(reading, line, ask) {
  const split = reading.text_log ?? {};
  const patterns = /** @type {string[]} */ ([split.patterns ?? []].flat());
  const box = (/** @type {string} */ pattern, /** @type {number} */ number) => {
    const input = h("input", {
      type: "text",
      value: pattern,
      "aria-label": `Pattern ${number + 1}`,
    });
    input.onchange = () => {
      const changed = patterns.map((old, n) => (n === number ? input.value : old)).filter(Boolean);
      ask({ line, reading: { ...reading, text_log: { ...split, patterns: changed } } });
    };
    return input;
  };
  const help = "Line patterns. Each {slot} is a field. Marking a label replaces them.";
  return patterns.length > 0 && h("div.reading-patterns", h("span.muted", help), patterns.map(box));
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
  const toggle = () => ask({ line, reading: changed });
  const hasStart = [split.start ?? []].flat().length > 0;
  return hasStart && checkbox("The text above the first start is a sample", checked, toggle);
}

/**
 * Labels in the middle of a line, as in `Q: ... | A: ...`, which a line's menu cannot mark.
 * @param {number} line the first that is shown
 * @param {Ask} ask
 */
function inlineLabel(line, ask) {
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
    "form.toolbar.reading-inline",
    { onsubmit },
    box,
    h("button", { type: "submit" }, "Add"),
  );
}
