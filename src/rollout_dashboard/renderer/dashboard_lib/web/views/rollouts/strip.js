/** The step strip: mean score by step, and where the query and the pinned queries match. */

import { can, follow, onRun, run } from "../../api.js";
import { legend, lineChart, seriesColor } from "../../chart.js";
import { fill, h, refillIfChanged } from "../../dom.js";
import { count, number, percent, plural, score } from "../../format.js";
import { icon } from "../../icons.js";
import { button, link, partial } from "../../parts.js";
import * as query from "../../query.js";
import { go, onState, preference, setPreference, state, toRollouts } from "../../state.js";

/** @import { Series } from "../../chart.js" */
/** @import { Stats, StepStats } from "../../types.js" */
/** @typedef {{name: string, q: string, color: string}} Curve */

const CHART_HEIGHT = 76;
/** The first series colour is the present query's, and the second is often a source's. */
const PIN_COLORS = [2, 3, 4, 5, 1].map(seriesColor);
const MOST_PINS = PIN_COLORS.length;

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mountStrip(root, signal) {
  const [trend, shares] = [panel(), panel()];
  const [pinned, corner] = [h("div.strip-pins"), h("div.strip-corner")];
  const stats = followStats(draw, signal);
  let folded = preference("strip") === "folded";

  function update() {
    const { scopes, curves } = questions();
    stats.want([...scopes, ...curves].map(({ q }) => q));
    draw();
  }

  function fold() {
    folded = !folded;
    setPreference("strip", folded ? "folded" : "");
    draw();
  }

  function draw() {
    const { filter, scopes, curves } = questions();
    const { has } = run();
    const selection = query.stepRange(state().q);
    const common = { height: CHART_HEIGHT, selection, onSelect: selectSteps };
    const found = filter ? stats.get(curves[0].q) : undefined;
    const means = trendSeries(scopes, stats.get, found);
    const charted = has.steps && !folded && !isSingleStep(scopes.map(({ q }) => stats.get(q)));
    const title = has.scores ? "Mean score" : "Mean length";

    trend.show(
      has.steps && { ...common, label: `${title} by step`, series: means },
      [title, selection, means.map(({ name, color }) => [name, color])],
      () => [
        h("h2", title),
        means.length > 1 && legend(means),
        selection && button("All steps", () => selectSteps(null, null), { class: "strip-reset" }),
      ],
    );
    shares.show(
      curves.length > 0 && {
        ...{ ...common, label: "Share of rollouts that match, by step" },
        ...{ series: shareSeries(curves, stats.get), format: percent, zero: true },
      },
      [state().q, found && { ...found, steps: null }, pins()],
      () => (found ? summary(filter, curves[0].q, found) : h("h2", "Share matching")),
    );
    const chips = curves.filter(({ name }) => pins().includes(name));
    const figures = chips.map(({ q }) => stats.get(q)).map((one) => one && { ...one, steps: null });
    refillIfChanged(pinned, [chips, figures], () =>
      chips.map((one) => chip(one, stats.get(one.q))),
    );
    const foldable = charted || (has.steps && folded);
    refillIfChanged(corner, [folded, foldable], () => foldable && foldButton(folded, fold));
    root.classList.toggle("no-charts", !charted);
    root.hidden = !foldable && !curves.length;
  }

  fill(root, trend.element, shares.element, pinned, corner);
  onRun(update, signal);
  onState(update, signal);
}

/** Pinned queries live in the fragment, one a line. */
function pins() {
  return [...new Set(state().pins?.split("\n"))].filter(Boolean).slice(0, MOST_PINS);
}

/** @param {string} q */
function togglePin(q) {
  const next = pins().includes(q) ? pins().filter((pin) => pin !== q) : [...pins(), q];
  go({ pins: next.join("\n") });
}

/** The strip always spans every step, so that a selection is seen in its context. */
function questions() {
  const { q = "" } = state();
  const source = query.onlyField(q, "source");
  const scopes = query.sourceScopes(source);
  if (!can.customQueries) return { filter: "", curves: [], scopes };
  const filter = query.without(q, "step", "source");
  /** @type {Curve[]} */
  const curves = [...new Set([filter, ...pins()])].filter(Boolean).map((name) => ({
    name,
    q: query.and(source, name),
    color: PIN_COLORS[pins().indexOf(name)] ?? seriesColor(0),
  }));
  return { filter, curves, scopes };
}

/**
 * @param {number | null} low null selects every step
 * @param {number | null} high
 */
function selectSteps(low, high) {
  const { q } = state();
  const [from, to] = query.stepRange(q) ?? [];
  const steps = low === null || (low === from && high === to) ? null : query.stepTerm(low, high);
  go(toRollouts(query.withField(q, "step", steps)));
}

/**
 * The figures of a changing set of queries.
 * @param {() => void} changed
 * @param {AbortSignal} signal
 */
function followStats(changed, signal) {
  /** @type {Map<string, {dropped: AbortController, answer?: Stats}>} */
  const followed = new Map();
  return {
    /** @param {string} q */
    get: (q) => followed.get(q)?.answer,
    /** @param {string[]} queries */
    want(queries) {
      for (const [q, { dropped }] of followed) {
        if (queries.includes(q)) continue;
        dropped.abort();
        followed.delete(q);
      }
      for (const q of new Set(queries.filter((one) => !followed.has(one)))) {
        const dropped = new AbortController();
        followed.set(q, { dropped });
        /** @param {Stats} answer */
        const show = (answer) => {
          followed.set(q, { dropped, answer });
          changed();
        };
        follow("stats", () => ({ q }), show, { signal: AbortSignal.any([signal, dropped.signal]) });
      }
    },
  };
}

/** A heading above a chart. */
function panel() {
  const [heading, chart] = [h("div.strip-heading"), lineChart({ label: "", series: [] })];
  const element = h("div.strip-panel", heading, chart);
  return {
    element,
    /**
     * @param {Parameters<typeof chart.update>[0] | false} options false hides the panel
     * @param {unknown} facts
     * @param {() => import("../../dom.js").Child} title
     */
    show(options, facts, title) {
      element.hidden = !options;
      if (!options) return;
      refillIfChanged(heading, facts, title);
      chart.update(options);
    },
  };
}

/** @param {Stats | undefined} stats */
function stepsOf(stats) {
  const steps = stats?.steps.filter(({ step }) => step !== null) ?? [];
  return /** @type {(StepStats & {step: number})[]} */ (steps);
}

/** @param {(Stats | undefined)[]} answers */
function isSingleStep(answers) {
  const steps = new Set(answers.flatMap(stepsOf).map(({ step }) => step));
  return steps.size < 2 && answers.every((answer) => answer?.complete);
}

/**
 * @param {{name: string, q: string}[]} scopes
 * @param {(q: string) => Stats | undefined} statsOf
 * @param {Stats | undefined} found the figures of the query, if there is one
 * @returns {Series[]}
 */
function trendSeries(scopes, statsOf, found) {
  const measure = run().has.scores ? "score_mean" : "chars_mean";
  /**
   * @param {string} name
   * @param {Stats | undefined} stats
   * @param {string} color
   * @returns {Series}
   */
  const series = (name, stats, color) => {
    const steps = stepsOf(stats);
    /** @param {number} at */
    const detail = (at) => plural(steps[at].matches, "rollout");
    return { name, color, detail, x: steps.map((s) => s.step), y: steps.map((s) => s[measure]) };
  };
  if (found && scopes.length === 1) {
    const all = series("all", statsOf(scopes[0].q), "var(--muted)");
    return [all, series("matches", found, questions().curves[0].color)];
  }
  return scopes
    .map(({ name, q }, index) => series(name, statsOf(q), seriesColor(index)))
    .filter(({ y }) => y.some((value) => value !== null))
    .map((one, _, all) => ({ ...one, area: all.length === 1 }));
}

/**
 * @param {Curve[]} curves
 * @param {(q: string) => Stats | undefined} statsOf
 * @returns {Series[]}
 */
function shareSeries(curves, statsOf) {
  return curves.map(({ name, q, color }) => {
    const steps = stepsOf(statsOf(q));
    return {
      ...{ name, color, area: curves.length === 1, faint: !statsOf(q)?.complete },
      x: steps.map(({ step }) => step),
      y: steps.map(({ matches, rollouts }) => matches / rollouts),
      detail: (at) => `${count(steps[at].matches)} of ${count(steps[at].rollouts)}`,
    };
  });
}

/**
 * @param {string} filter
 * @param {string} q the filter within the chosen source
 * @param {Stats} stats
 */
function summary(filter, q, stats) {
  const { matches, rollouts, first_step: first, score_mean: mean, score_mean_rest: rest } = stats;
  const isPinned = pins().includes(filter);
  // The search runs from the newest step back, so the first is known only at the end.
  const firstSeen =
    stats.complete && first !== null && query.withField(q, "step", query.stepTerm(first));
  return [
    h(
      "h2",
      { title: `${count(matches)} of ${count(rollouts)}, over every step` },
      percent(matches / rollouts),
      query.stepRange(state().q) ? " match overall" : " match",
    ),
    partial(stats),
    firstSeen && h("span", "first at ", link(toRollouts(firstSeen), `step ${number(first)}`)),
    mean !== null &&
      h(
        "span.ellipsis",
        ["score ", h("b", score(mean))],
        rest !== null && [" against ", h("b", score(rest)), " for the rest"],
      ),
    button([icon("pin"), isPinned ? " Pinned" : " Pin"], () => togglePin(filter), {
      class: "quiet",
      title: `Keep this curve, to compare up to ${MOST_PINS} queries`,
      "aria-pressed": isPinned,
      disabled: !isPinned && pins().length >= MOST_PINS,
    }),
  ];
}

/**
 * @param {Curve} curve
 * @param {Stats | undefined} stats
 */
function chip({ name, q, color }, stats) {
  const figures = stats && [
    percent(stats.matches / stats.rollouts),
    stats.score_mean !== null && ` · ${score(stats.score_mean)}`,
  ];
  return h(
    "span.strip-pin",
    h("i.line-key", { style: { color } }),
    link(toRollouts(q), name),
    h("span.muted.num", { title: "Share of rollouts, and their mean score" }, figures),
    stats && partial(stats),
    button(icon("close"), () => togglePin(name), { class: "quiet", "aria-label": `Unpin ${name}` }),
  );
}

/**
 * @param {boolean} folded
 * @param {() => void} fold
 */
function foldButton(folded, fold) {
  const label = folded ? "Show the charts" : "Hide the charts";
  return button(icon(folded ? "down" : "up"), fold, {
    class: "quiet",
    title: label,
    "aria-label": label,
  });
}
