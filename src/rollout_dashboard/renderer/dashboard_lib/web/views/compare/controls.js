/** Choosing the two sides, the column, the source and the steps. */

import { can, follow, run } from "../../api.js";
import { h, refillIfChanged } from "../../dom.js";
import { button, select } from "../../parts.js";
import { phrase } from "../../query.js";
import { severalRuns, shownOnly, shownRuns } from "../../runs.js";
import { go, state } from "../../state.js";

/** @import { Comparison } from "./types.js" */
/** @typedef {{name: string, type: string, origin: string}} Column */

export const TASKS_AT_ONCE = 200;
const OWN = "\0own";
/** Labels of rollouts, and flags that only restate the score or the log. */
const NOT_COMPARED = new Set(["step", "advantage", "is:abandoned", "is:starred", "is:noted"]);

/** Null when only hidden runs could be compared: a published site has no pairs within one run. */
export function question() {
  const isOneLeft = severalRuns() && shownRuns().length === 1;
  if (isOneLeft && !can.customQueries && !state().a && !state().b) return null;
  const { of, by, on, steps, limit = TASKS_AT_ONCE } = state();
  return { writing: 0, limit, ...askedSides(), of, by, on, steps };
}

/** The server chooses the sides, unless the user did. Hidden runs count only if a side names one. */
function askedSides() {
  const [{ a, b }, shown] = [state(), shownRuns()];
  if (shown.length === run().runs.length || /\b(run|source):/.test(`${a} ${b}`)) return { a, b };
  if (a || b || shown.length === 1) return { a, b, q: can.customQueries ? shownOnly() : null };
  return { a: `run:${phrase(shown[0].name)}`, b: `run:${phrase(shown[1].name)}` };
}

/**
 * Compare another pair. The source is chosen afresh, since the new pair may not share it.
 * @param {string | undefined} a
 * @param {string | undefined} b
 * @param {string | null} [on]
 */
export function choosePair(a, b, on = null) {
  go({ a, b, on, task: null, flips: null, limit: null });
}

/** @param {AbortSignal} signal */
export function mountControls(signal) {
  const element = h("div.compare-controls");
  /** @type {Column[]} */
  let columns = [];
  /** The last answer with sides, so that a mistake in a query leaves the menus in place. */
  /** @type {Comparison | null} */
  let known = null;
  /** @type {Set<string>} */
  const typing = new Set();

  const sides = () => {
    const { a, b } = state();
    return a || b ? { a: a ?? "", b: b ?? "" } : { a: known?.a?.choice, b: known?.b?.choice };
  };

  /**
   * A menu whose last entry opens a box for the user's own text.
   * @param {string} label
   * @param {string[][]} options
   * @param {string} current
   * @param {(value: string) => void} choose
   * @param {string} own that entry
   * @param {string} example
   */
  function menuOrText(label, options, current, choose, own, example) {
    const isOwn = typing.has(label) || !options.some(([value]) => value === current);
    const all = can.customQueries || isOwn ? [...options, [OWN, own]] : options;
    const menu = select(label, all, isOwn ? OWN : current, (value) => {
      typing[value === OWN ? "add" : "delete"](label);
      if (value !== OWN) choose(value);
      draw();
      if (value === OWN)
        element.querySelector(`input[name="${label}"]`)?.closest("input")?.select();
    });
    const box = h("input", {
      name: label,
      "aria-label": `${label}, typed`,
      value: current,
      placeholder: example,
      spellcheck: "false",
      disabled: !can.customQueries,
      onchange: () => choose(box.value.trim()),
    });
    return [(options.length > 0 || !isOwn) && menu, isOwn && box];
  }

  /** @param {"a" | "b"} name */
  function sideMenu(name) {
    const choices = known?.choices ?? [];
    const options = choices.length > 1 ? choices.map(({ query, label }) => [query, label]) : [];
    const choose = (/** @type {string} */ query) => {
      const pair = { ...sides(), [name]: query };
      choosePair(pair.a, pair.b);
    };
    const letter = name.toUpperCase();
    const current = sides()[name] ?? "";
    const menu = menuOrText(`Side ${letter}`, options, current, choose, "A query…", "the rest");
    return h("span.control", h("b", letter), menu);
  }

  function ofMenu() {
    const of = state().of ?? known?.of ?? "score";
    const numeric = columns.filter(({ name, type }) => type !== "text" && !NOT_COMPARED.has(name));
    const names = [...new Set(["score", of, ...numeric.map(({ name }) => name)])];
    const choose = (/** @type {string} */ name) =>
      go({ of: name === "score" ? null : name, task: null });
    const options = names.map((name) => [name, name]);
    return h("label", "Compare", select("Column to compare", options, of, choose));
  }

  function sourceMenu() {
    if (!known?.sources.length) return null;
    const pooled = !known.source || (state().on && !run().has.steps) ? [["", "all sources"]] : [];
    const options = [...pooled, ...known.sources.map((name) => [name, name])];
    const choose = (/** @type {string} */ on) => go({ on, task: null });
    return h("label", "on", select("Compared source", options, known.source ?? "", choose));
  }

  function stepsMenu() {
    const { steps = "" } = state();
    const isLate = Boolean(known?.a?.steps ?? known?.b?.steps);
    const options = steps || isLate ? [["", "late steps"]] : [["", "the steps chosen"]];
    options.push(["all", "all steps"]);
    const choose = (/** @type {string} */ value) => go({ steps: value, task: null });
    return h("span.control", menuOrText("Steps", options, steps, choose, "A range…", "100..200"));
  }

  function draw() {
    const { of, steps, on } = state();
    const facts = [sides(), of, steps, on, [...typing], columns, known?.choices, known?.source];
    const swap = () => choosePair(sides().b, sides().a, state().on);
    refillIfChanged(element, [facts, known?.sources, known?.a?.steps, known?.of], () => [
      sideMenu("a"),
      button("⇄", swap, { class: "quiet", "aria-label": "Swap the sides", title: "Swap" }),
      sideMenu("b"),
      can.customQueries && ofMenu(),
      sourceMenu(),
      can.customQueries && run().has.steps && stepsMenu(),
    ]);
  }

  return {
    element,
    columns: () => columns,
    /** @param {Comparison | null} answer */
    show(answer) {
      known = answer ?? known;
      element.hidden = !known && !state().a && !state().b && !state().of && !state().steps;
      draw();
    },
    /** @param {() => void} listener called once the run's columns are known */
    onColumns(listener) {
      /** @param {{columns: Column[]}} found */
      const keep = (found) => {
        columns = found.columns;
        listener();
      };
      follow("columns", () => (can.customQueries ? {} : null), keep, { signal });
    },
  };
}
