/** What differs besides the score: where the difference lies, the settings, and the writing. */

import { can, follow, run } from "../../api.js";
import { fill, h } from "../../dom.js";
import { count, percent, plural, taskText } from "../../format.js";
import { failure, link, section, select } from "../../parts.js";
import { go, state, toRollouts } from "../../state.js";
import { table } from "../../table.js";
import * as marks from "./marks.js";

/** @import { Column } from "./controls.js" */
/** @import { Comparison, Part } from "./types.js" */

/**
 * @typedef {Record<"phrase" | "query_a" | "query_b", string>
 *   & Record<"rate_a" | "rate_b", number>} Phrase
 */

const MOST_PHRASES = 10;
const NOT_SPLIT_BY = new Set(["key", "id", "run", "score", "group", "preview", "prompt_preview"]);
/** @type {import("../../table.js").Column<Part>} */
const CONTRIBUTION = {
  title: "Of the whole",
  numeric: true,
  cell: ({ contribution }) => marks.signedFigure(contribution ?? 0),
  sort: (part) => part.contribution,
};

/**
 * @param {Comparison} found
 * @param {Column[]} columns
 */
export function breakdownSection({ breakdown }, columns) {
  if (!can.customQueries && !breakdown) return null;
  const current = state().by ?? breakdown?.column ?? "";
  const names = columns.map(({ name }) => name).filter((name) => !NOT_SPLIT_BY.has(name));
  const options = [...new Set([current, ...names])].map((n) => [n, n || "Choose a column"]);
  const menu = can.customQueries && select("Split by", options, current, (by) => go({ by }));
  const more = breakdown ? breakdown.total - breakdown.parts.length : 0;
  return section(
    "Where the difference lies",
    menu,
    breakdown
      ? partsTable(breakdown.column, breakdown.parts)
      : h("p.muted", "Split the tasks by a subject, a level, a flag or any other column."),
    more > 0 && h("p.muted", `And ${plural(more, "more value")}.`),
  );
}

/**
 * @param {string} column
 * @param {Part[]} rows
 */
function partsTable(column, rows) {
  const range = marks.aroundZero(rows.flatMap((part) => part.interval ?? part.difference));
  /** @param {Part} part */
  const difference = ({ difference: value, interval, is_clear: isClear }) => {
    const color = marks.outcomeColor(!isClear ? "unclear" : value > 0 ? "higher" : "lower");
    return h(
      "span.with-bar",
      { title: marks.intervalText(interval, marks.signedFigure) },
      marks.intervalBar({ value, interval, range, color }),
      h(isClear ? "strong" : "span.muted", marks.signedFigure(value)),
    );
  };
  return table({
    label: "Where the difference lies",
    rows,
    pageSize: 12,
    columns: [
      {
        title: column,
        cell: (part) =>
          h(
            "span.two-lines",
            { title: partName(part) },
            part.query ? link(toRollouts(part.query), partName(part)) : partName(part),
          ),
        sort: partName,
      },
      { title: "Tasks", numeric: true, cell: (p) => count(p.tasks), sort: (p) => p.tasks },
      { title: "A", numeric: true, cell: (p) => marks.figure(p.a), sort: (p) => p.a },
      { title: "B", numeric: true, cell: (p) => marks.figure(p.b), sort: (p) => p.b },
      { title: "B − A", numeric: true, cell: difference, sort: (p) => p.difference },
      ...(rows.some((part) => part.contribution !== null) ? [CONTRIBUTION] : []),
    ],
  });
}

/** @param {Part} part */
function partName({ value, prompt }) {
  if (!prompt) return value === null ? "none" : `${value}`;
  return taskText(`${value}`, prompt);
}

/** @param {Comparison} found */
export function settingsSection({ config, a, b }) {
  const rows = config.filter((setting) => !setting.is_bookkeeping);
  if (!rows.length) return null;
  const value = (/** @type {unknown} */ own) => h("span.mono", marks.settingText(own));
  return section(
    "Settings that differ",
    link({ view: "config" }, "All settings"),
    table({
      label: "Settings that differ",
      rows,
      pageSize: 10,
      columns: [
        { title: "Setting", cell: (setting) => h("span.mono.setting-name", setting.name) },
        { title: a.label, cell: (setting) => value(setting.a) },
        { title: b.label, cell: (setting) => value(setting.b) },
      ],
    }),
  );
}

/**
 * The phrases that separate the sides. They take longer to find, so they are asked for apart.
 * @param {AbortSignal} signal
 */
export function mountWriting(signal) {
  const element = h("div");
  /** @type {{a: string, b: string} | null} */
  let sides = null;
  /** @param {import("../../dom.js").Child} content */
  const draw = (content) => {
    const more = can.customQueries && link({ view: "changes", ...sides, q: null }, "In Changes");
    fill(element, section("How the writing differs", more, content));
  };
  /** @param {{complete: boolean, phrases: Phrase[], verdict: string}} contrast */
  const show = ({ complete, phrases, verdict }) =>
    complete && draw(phrases.length ? phraseTable(phrases) : h("p.muted", verdict));
  const fail = (/** @type {unknown} */ error) =>
    can.customQueries ? draw(failure(error)) : fill(element);
  const asking = follow("changes", () => sides, show, { signal, fail });

  return {
    element,
    /** @param {Comparison | null} found */
    show(found) {
      const wanted =
        found && run().has.changes !== false ? { a: found.a.query, b: found.b.query } : null;
      if (JSON.stringify(wanted) === JSON.stringify(sides)) return;
      sides = wanted;
      if (sides) draw(h("p.muted", "Reading both sides…"));
      asking.update();
    },
  };
}

/** @param {Phrase[]} phrases */
function phraseTable(phrases) {
  /** @type {(query: string, rate: number) => HTMLElement} */
  const share = (query, rate) => link(toRollouts(query), percent(rate));
  return table({
    label: "How the writing differs",
    rows: phrases,
    pageSize: MOST_PHRASES,
    columns: [
      { title: "Phrase, in a sample", cell: ({ phrase }) => h("code", phrase) },
      { title: "A", numeric: true, cell: (one) => share(one.query_a, one.rate_a) },
      { title: "B", numeric: true, cell: (one) => share(one.query_b, one.rate_b) },
    ],
  });
}
