/** Segments side by side, and head to head on the tasks that both attempted. */

import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, section, segmented } from "../parts.js";
import { go, state } from "../state.js";
import * as parts from "./parts.js";

/** @import { Board, Comparison, Interval, Pair, Segment } from "./types.js" */

const { boardTable, countLink, figure, jobLabel, labelTerm, stacked, trialsLink } = parts;

/** @param {string} dimension Harbor calls a task's dataset its source */
function titleOf(dimension) {
  return dimension === "dataset" ? "Source" : dimension[0].toUpperCase() + dimension.slice(1);
}

/**
 * @param {Board} board
 * @param {Comparison[]} comparisons
 */
export function segmentPanels(board, comparisons) {
  const chosen =
    comparisons.find(({ dimension }) => dimension === state().by) ??
    comparisons.find(({ segments }) => segments.length > 1) ??
    comparisons[0];
  if (!chosen) return null;
  const options = comparisons.map(({ dimension }) => [dimension, titleOf(dimension)]);
  const unlisted = `${format.plural(chosen.unlisted, "smaller segment")} not shown.`;
  const left = chosen.uncompared > 0 && ` The ${chosen.uncompared} smallest sides are left out.`;
  return [
    h(
      "div.toolbar",
      h("h2", "Compare by"),
      segmented("Compare by", options, chosen.dimension, (by) => go({ by })),
      h("span.muted", "Lines are 95% intervals."),
    ),
    h(
      "section.section",
      segmentTable(board, chosen),
      chosen.unlisted > 0 && h("p.board-foot", unlisted),
    ),
    chosen.pairs.length > 0 &&
      section(
        "On the same tasks",
        ["Only tasks that both sides attempted, each counted once.", left],
        pairTable(board, chosen),
      ),
  ];
}

/**
 * @param {Board} board
 * @param {string} dimension
 * @param {string | null} name
 */
function side(board, dimension, name) {
  const label = name !== null && dimension === "job" ? jobLabel(board, name) : (name ?? "unknown");
  return trialsLink(label, labelTerm(dimension, name));
}

/**
 * @param {Board} board
 * @param {Comparison} comparison
 */
function segmentTable(board, { dimension, segments }) {
  const hasTrials = segments.some((row) => row.trials);
  /** @param {Segment} row */
  const of = (row) => labelTerm(dimension, row.name);
  return boardTable("Segments", segments, [
    {
      title: titleOf(dimension),
      sort: (row) => row.name,
      cell: (row) => side(board, dimension, row.name),
    },
    hasTrials && figure("Tasks", (row) => row.tasks),
    hasTrials &&
      figure(
        "Errors",
        (row) => row.errored,
        (row) => countLink(row.errored, of(row), "is:error"),
      ),
    figure(
      "Tool errors",
      (row) => row.tool_error_rate,
      (row) => {
        const rate = parts.toolErrorRate(row.tool_error_rate);
        const hasErrors = row.trials && row.tool_error_rate;
        const shown = hasErrors ? trialsLink(rate, of(row), "meta.tool_errors>0") : rate;
        return stacked(shown, `of ${format.plural(row.tool_results, "result")}`);
      },
    ),
    hasTrials &&
      figure(
        "Pass rate",
        (row) => row.pass_rate,
        (row) => {
          const passed = countLink(row.passed, of(row), "meta.outcome:passed");
          const basis = [passed, ` of ${format.count(row.trials)}`];
          return estimate(row.pass_rate, row.pass_interval, format.percent, basis);
        },
      ),
    segments.some((row) => row.scored) &&
      figure(
        "Quality score",
        (row) => row.quality_mean,
        ({ quality_mean, quality_interval, scored }) =>
          estimate(quality_mean, quality_interval, format.score, format.plural(scored, "record")),
      ),
  ]);
}

/**
 * @param {Board} board
 * @param {Comparison} comparison
 */
function pairTable(board, { dimension, pairs }) {
  /** @param {number} difference */
  const points = (difference) => `${difference > 0 ? "+" : ""}${Math.round(100 * difference)}`;
  return boardTable("On the same tasks", pairs, [
    {
      title: "Ahead or level",
      cell: (pair) => stacked(side(board, dimension, pair.a), passes(pair.rate_a, pair.wins)),
    },
    {
      title: "Against",
      cell: (pair) => stacked(side(board, dimension, pair.b), passes(pair.rate_b, pair.losses)),
    },
    figure("Shared tasks", (pair) => pair.tasks),
    figure(
      "Difference",
      (pair) => pair.difference,
      (pair) => estimate(pair.difference, pair.interval, points, "points", -1),
    ),
    { title: "Verdict", cell: (pair) => verdict(dimension, pair) },
  ]);
}

/**
 * @param {number} rate
 * @param {number} wins
 */
function passes(rate, wins) {
  return `passes ${format.percent(rate)}, better on ${format.plural(wins, "task")}`;
}

/**
 * @param {string} dimension
 * @param {Pair} pair
 */
function verdict(dimension, { is_clear, differ_in }) {
  const others = differ_in.filter((label) => label !== dimension);
  const also = dimension === "job" ? "" : " too";
  return stacked(
    is_clear ? badge("clear lead", "good") : badge("too close to call"),
    others.length > 0 && `They differ in ${others.join(" and ")}${also}`,
  );
}

/**
 * A value and its interval, in figures and on a line from `least` to 1.
 * @param {number | null} value
 * @param {Interval} interval
 * @param {(value: number) => string} spell
 * @param {import("../dom.js").Child} basis
 * @param {number} [least]
 */
function estimate(value, interval, spell, basis, least = 0) {
  if (value == null) return "–";
  /** @param {number} at */
  const place = (at) => `${(100 * (Math.max(least, Math.min(1, at)) - least)) / (1 - least)}%`;
  const [low, high] = interval ?? [value, value];
  const style = { "--low": place(low), "--high": place(high), "--at": place(value) };
  const range = interval ? `${spell(low)} to ${spell(high)}` : "too few for an interval";
  return h(
    "div.estimate",
    h("div", h("div.interval", { class: least < 0 && "signed", style }, h("i")), h("small", range)),
    h("div", stacked(h("b", spell(value)), basis)),
  );
}
