/** The Health view: scores, length and failures per step, each leading to its rollouts. */

import { follow, run } from "../api.js";
import { lineChart } from "../chart.js";
import { fill, h, refill, useStyles } from "../dom.js";
import { count, percent, rounded, score } from "../format.js";
import { FLAGS, empty, failure, link, partial, stat } from "../parts.js";
import { and, sourceScopes, stepTerm, term } from "../query.js";
import { go, toRollouts } from "../state.js";
import { table } from "../table.js";
import { scope, scopeSwitch } from "./analyses/scope.js";
import { distribution } from "./health/distribution.js";

/** @import { Stats, StepStats } from "../types.js" */
/** @typedef {keyof typeof FLAGS} Flag */
/** @typedef {Omit<StepStats, "step">} Figures */

/**
 * @typedef {object} Vital
 * @property {string} name
 * @property {string} title
 * @property {(figures: Figures) => number | null} value
 * @property {(value: number | null) => string} format
 * @property {string} [filter] what selects the rollouts behind it
 * @property {string} [sort]
 */

await Promise.all([useStyles("analyses"), useStyles("health")]);

/** @type {Vital[]} */
const VITALS = [
  { name: "mean score", title: "Mean score", value: (f) => f.score_mean, format: score },
  {
    name: "characters",
    title: "Mean characters written",
    value: (figures) => figures.chars_mean,
    format: rounded,
    sort: "-chars",
  },
  {
    name: "turns",
    title: "Mean turns",
    value: (f) => f.turns_mean,
    format: rounded,
    sort: "-turns",
  },
  .../** @type {Flag[]} */ (Object.keys(FLAGS)).map((flag) => ({
    name: flag,
    title: FLAGS[flag],
    /** @param {Figures} figures */
    value: (figures) => (figures.matches ? figures[flag] / figures.matches : null),
    format: percent,
    filter: `is:${flag}`,
  })),
];

/** Curves are of one source, since a mean over training and evaluation describes neither. */
function charted() {
  return run().has.steps ? sourceScopes(scope())[0] : { name: "", q: scope() };
}

/**
 * @param {Vital} vital
 * @param {string} q
 */
function behind({ filter, sort }, q) {
  return toRollouts(and(q, filter), { sort, layout: filter || sort ? "list" : null });
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [status, totals, sources] = [h("span"), h("div.stats"), h("div.sources")];
  const scores = h("div.card.scores", { hidden: true });
  const cards = VITALS.map((vital) => {
    const chart = lineChart({ label: vital.title, series: [] });
    const element = h("div.card", { hidden: true }, h("header", h("h2", vital.title)), chart);
    return { vital, chart, element };
  });
  const elements = cards.map((card) => card.element);
  root.classList.add("health");
  const toolbar = h("div.toolbar", scopeSwitch(signal), status);
  fill(root, toolbar, totals, h("div.cards", scores, elements), sources);

  /** @param {Stats} answer */
  function show(answer) {
    const { q, name } = charted();
    const whole = /** @type {Figures} */ (/** @type {unknown} */ (answer));
    const steps = answer.steps.filter((step) => step.step !== null && step.matches);
    const x = steps.map(({ step }) => Number(step));
    const isOneOfMany = q !== scope() && h("span.muted", `Showing ${name}, the largest source. `);
    fill(status, isOneOfMany, partial(answer));
    const figures = VITALS.filter((vital) => isTelling(vital, whole)).map((vital) =>
      stat(vital.name, vital.format(vital.value(whole)), behind(vital, q)),
    );
    if (!answer.matches && answer.complete) fill(totals, empty("No rollouts match"));
    else refill(totals, stat("rollouts", count(answer.matches), toRollouts(q)), figures);
    for (const { vital, chart, element } of cards) {
      const y = steps.map(vital.value);
      element.hidden = steps.length < 2 || !isTelling(vital, whole) || !y.some(Boolean);
      /** @param {number} at */
      const detail = (at) => `of ${count(steps[at].matches)}`;
      const color = vital.filter && "var(--series-3)";
      chart.update({
        label: vital.title,
        height: 130,
        format: vital.format,
        zero: Boolean(vital.filter),
        series: [{ name: vital.name, x, y, detail, color, area: Boolean(vital.filter) }],
        onSelect: (low, high) => go(behind(vital, and(q, stepTerm(low, high)))),
      });
    }
  }

  /** @param {Parameters<typeof distribution>[0]} answer */
  function showScores(answer) {
    scores.hidden = !answer.bins.length;
    refill(scores, distribution(answer, charted().q));
  }

  /** @param {{sources: (Figures & {name: string})[]}} answer */
  function showSources(answer) {
    const rows = answer.sources.filter((source) => source.matches);
    refill(sources, rows.length > 1 && sourceTable(rows));
  }

  const params = () => ({ q: charted().q });
  follow("stats", params, show, { signal, fail: (error) => fill(totals, failure(error)) });
  follow("distribution", params, showScores, { signal });
  follow("stats", () => (run().sources.length > 1 ? { q: scope() } : null), showSources, {
    signal,
  });
}

/**
 * @param {Vital} vital
 * @param {Figures} figures
 */
function isTelling({ name, value }, figures) {
  return value(figures) !== null && !(name === "turns" && value(figures) === 1);
}

/** @param {(Figures & {name: string})[]} rows */
function sourceTable(rows) {
  /** @param {{name: string}} row */
  const query = ({ name }) => and(scope(), term("source", name));
  const vitals = VITALS.filter((vital) => rows.some((row) => isTelling(vital, row)));
  return table({
    label: "Sources",
    rows,
    columns: [
      { title: "source", cell: (row) => link({ q: query(row) }, row.name), sort: (r) => r.name },
      {
        title: "rollouts",
        numeric: true,
        cell: (row) => link(toRollouts(query(row)), count(row.matches)),
        sort: (row) => row.matches,
      },
      ...vitals.map((vital) => ({
        title: vital.name,
        numeric: true,
        /** @param {(typeof rows)[0]} row */
        cell: (row) => link(behind(vital, query(row)), vital.format(vital.value(row))),
        sort: vital.value,
      })),
    ],
  });
}
