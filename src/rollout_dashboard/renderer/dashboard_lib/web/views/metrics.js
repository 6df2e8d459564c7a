/** The Metrics view: one chart for each series, reward and loss first, the rest by prefix. */

import { follow, get, onRun, run } from "../api.js";
import { nearest } from "../axes.js";
import { lineChart, seriesColor } from "../chart.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { count, number, plural } from "../format.js";
import * as parts from "../parts.js";
import { stepTerm } from "../query.js";
import { go, onState, state, toRollouts } from "../state.js";

/** @import { Problem, Progress, Stats } from "../types.js" */
/** @typedef {Progress & {file: string, x_axis: string, names: string[], problems: Problem[]}} Listing */
/** @typedef {{x: number[], y: number[], points: number}} Points */

await useStyles("context");

const CHART_HEIGHT = 132;
/** An axis of time or tokens does not say which rollouts a point belongs to. */
const COUNTS_STEPS = /step|iter|batch|epoch|update|round/i;
/** Words in the names of the curves that come first, and how many of each kind do. */
const LEADING = [/\b(rewards?|scores?)\b/, /\b(loss|nll)\b/, /\b(accuracy|acc|correct)\b/];
const LEADING_OF_A_KIND = 3;
/** With one of these, a series is about a reward or a loss without being one. */
const INCIDENTAL = /\b(std|var|min|max|p\d+|time|timing|coef|weight|scale|count|num|tokens)\b/;
/** Prefixes of the series that come last. */
const BOOKKEEPING = /^(progress|time|timing|perf)(_|$)/i;

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [notices, body, about] = [h("div"), h("div"), h("span.muted")];
  /** @type {Map<string, ReturnType<typeof metricCard>>} */
  const cards = new Map();
  /** @type {Listing | undefined} */
  let listing;

  // A run can log hundreds of series, so only the charts near the screen are fetched and drawn.
  const watcher = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        cards.get(target.getAttribute("data-name") ?? "")?.setActive(isIntersecting);
      }
    },
    { root, rootMargin: "300px" },
  );
  signal.addEventListener("abort", () => watcher.disconnect());

  /**
   * @param {string} name
   * @param {string} xName
   */
  function cardFor(name, xName) {
    const card = cards.get(name) ?? metricCard(name, xName, signal);
    cards.set(name, card);
    watcher.observe(card.element);
    return card.element;
  }

  function draw() {
    if (!listing) return;
    const { file, x_axis: xName, names, problems, complete } = listing;
    const shown = names.filter((name) => parts.passes(name, state().filter));
    const hint = leadsToRollouts(xName) && " · click or drag on a chart to read those steps";
    const some = shown.length < names.length && `${count(shown.length)} of `;
    fill(about, some, plural(names.length, "series", "series"), ` by ${xName}, from ${file}`, hint);
    about.append(" ", parts.partial(listing) ?? "");
    refillIfChanged(notices, [problems, run().rollouts > 0, run().complete], () => [
      parts.noRollouts(),
      problems
        .filter(({ waiting }) => !waiting)
        .slice(0, 3)
        .map(parts.problemNotice),
    ]);
    refillIfChanged(body, [shown, !shown.length && complete], () => {
      if (!shown.length && complete)
        return parts.empty(names.length ? "No series matches" : "No series");
      return sections(shown, leading(names)).map(([title, members]) => {
        const grid = h("div.cards.metric-cards");
        fill(
          grid,
          members.map((name) => cardFor(name, xName)),
        );
        return parts.section(title, count(members.length), grid);
      });
    });
  }

  /** @param {Listing} answer */
  function show(answer) {
    listing = answer;
    draw();
  }

  const filter = parts.filterBox("Filter series", signal);
  fill(root, notices, h("div.toolbar", filter, smoothingSlider(signal), about), body);
  onState(draw, signal);
  onRun(draw, signal);
  follow("metrics", () => ({}), show, {
    signal,
    fail: (error) => fill(notices, parts.failure(error)),
  });
}

/** @param {AbortSignal} signal */
function smoothingSlider(signal) {
  const oninput = () => go({ smooth: Number(slider.value) || null }, { replace: true });
  const slider = h("input", { type: "range", min: 0, max: 0.99, step: 0.01, oninput });
  const value = h("span.smoothing.muted");
  onState(() => {
    slider.value = `${smoothing()}`;
    fill(value, smoothing().toFixed(2));
  }, signal);
  return h("label", "Smoothing", slider, value);
}

function smoothing() {
  return Math.max(0, Math.min(0.99, Number(state().smooth) || 0));
}

/**
 * The main rewards, losses and accuracies. A total tends to have a shorter name than its parts.
 * @param {string[]} names
 */
function leading(names) {
  const candidates = names
    .map((name) => ({ name, words: name.toLowerCase().split(/[^a-z0-9]+/) }))
    .sort((a, b) => a.words.length - b.words.length)
    .map(({ name, words }) => ({ name, wording: words.join(" ") }))
    .filter(({ wording }) => !INCIDENTAL.test(wording));
  const chosen = LEADING.flatMap((kind) =>
    candidates.filter(({ wording }) => kind.test(wording)).slice(0, LEADING_OF_A_KIND),
  );
  return new Set(chosen.map(({ name }) => name));
}

/**
 * The leading names, those without a slash, then the rest by what precedes their first slash.
 * @param {string[]} names
 * @param {Set<string>} first
 */
function sections(names, first) {
  /** @type {Map<string, string[]>} */
  const groups = new Map([
    ["Reward and loss", [...first].filter((name) => names.includes(name))],
    ["General", []],
  ]);
  for (const name of names) {
    if (first.has(name)) continue;
    const prefix = name.match(/^([^/]+)\/./)?.[1] ?? "General";
    if (!groups.get(prefix)?.push(name)) groups.set(prefix, [name]);
  }
  return [...groups]
    .filter(([, members]) => members.length > 0)
    .sort(([a], [b]) => Number(BOOKKEEPING.test(a)) - Number(BOOKKEEPING.test(b)));
}

/**
 * @param {string} name
 * @param {string} xName
 * @param {AbortSignal} signal
 */
function metricCard(name, xName, signal) {
  const [latest, body] = [h("span.num"), h("div", { style: { height: `${CHART_HEIGHT}px` } })];
  const header = h("header", h("h3", name), latest);
  const element = h("div.card.metric", { "data-name": name }, header, body);
  /** @type {AbortController | null} */
  let active = null;
  /** @type {Points | undefined} */
  let points;
  /** @type {ReturnType<typeof lineChart> | undefined} */
  let chart;

  function draw() {
    if (!points) return;
    const { x, y } = points;
    const [weight, color] = [smoothing(), seriesColor(0)];
    const raw = { name: "value", x, y, color, faint: weight > 0 };
    const series = weight ? [raw, { name: "smoothed", x, y: smoothed(y, weight), color }] : [raw];
    const onSelect = leadsToRollouts(xName) ? openSteps : undefined;
    const options = { label: name, series, xName, height: CHART_HEIGHT, onSelect };
    if (chart) chart.update(options);
    else fill(body, (chart = lineChart(options)));
    const thinned = points.points > x.length && h("span.muted", "thinned · ");
    fill(latest, thinned, number(y.at(-1)));
    latest.title = `The last value. ${count(x.length)} of ${plural(points.points, "point")} drawn.`;
  }

  /** @param {Points} answer */
  function show(answer) {
    points = answer;
    draw();
  }

  /** @param {unknown} error */
  function fail(error) {
    chart = undefined;
    fill(body, parts.failure(error));
  }

  return {
    element,
    /** @param {boolean} isNear */
    setActive(isNear) {
      if (isNear === Boolean(active)) return;
      active?.abort();
      active = isNear ? new AbortController() : null;
      if (!active) return;
      const near = AbortSignal.any([signal, active.signal]);
      onState(draw, near);
      follow("series", () => ({ name }), show, { signal: near, fail });
    },
  };
}

/**
 * An exponential moving average, corrected so that it does not start from zero.
 * @param {number[]} values
 * @param {number} weight of the past, from 0 to below 1
 */
function smoothed(values, weight) {
  let [sum, mass] = [0, 0];
  return values.map((value) => {
    [sum, mass] = [sum * weight + value, mass * weight + 1];
    return sum / mass;
  });
}

/** @param {string} xName */
function leadsToRollouts(xName) {
  return run().has.steps && COUNTS_STEPS.test(xName);
}

/**
 * Rollouts are often kept less often than metrics, so a range without any opens the nearest step.
 * @param {number} low
 * @param {number} high
 */
async function openSteps(low, high) {
  /** @type {Stats | null} */
  const stats = await get("stats").catch(() => null);
  const steps = stats?.steps.flatMap(({ step }) => step ?? []).sort((a, b) => a - b) ?? [];
  if (steps.length && stats?.complete && !steps.some((step) => step >= low && step <= high)) {
    low = high = steps[nearest(steps, (low + high) / 2)];
    parts.toast(`No rollouts there. Step ${number(low)} is the nearest.`);
  }
  go(toRollouts(stepTerm(low, high)));
}
