/** The open runs: each one's colour and label, and which are hidden (`hide` in the fragment). */

import { run } from "./api.js";
import { h } from "./dom.js";
import { and, fieldValue, term } from "./query.js";
import { go, state } from "./state.js";

const PALETTE_SIZE = 6;
const GOLDEN_ANGLE = 137.5;

export function severalRuns() {
  return (run().runs ?? []).length > 1;
}

/** The runs that are not hidden. If a link hides them all, it hides none. */
export function shownRuns() {
  const hidden = (state().hide ?? "").split(",");
  const all = run().runs ?? [];
  const shown = all.filter(({ name }) => !hidden.includes(encodeURIComponent(name)));
  return shown.length ? shown : all;
}

/** @param {string | null | undefined} name a run's; anything else is not hidden */
export function isHidden(name) {
  return Boolean(named(name)) && !shownRuns().some((one) => one.name === name);
}

/**
 * Whether a file lies in hidden runs only. The innermost folder decides.
 * @param {unknown} path from the folder that holds all the runs
 */
export function isHiddenFile(path) {
  const around = (run().runs ?? []).filter(
    ({ folder }) => folder === "." || `${path}/`.startsWith(`${folder}/`),
  );
  const depth = Math.max(...around.map(({ folder }) => (folder === "." ? 0 : folder.length)));
  const owners = around.filter(({ folder }) => !depth || folder.length === depth);
  return owners.length > 0 && owners.every(({ name }) => isHidden(name));
}

/** @param {string[]} names the runs to hide; all others are shown */
export function hideRuns(names) {
  go({ hide: names.map(encodeURIComponent).join(",") }, { replace: true });
}

/**
 * The query, less the rollouts of hidden runs.
 * @param {string} [q]
 */
export function shownOnly(q = "") {
  const hidden = (run().runs ?? []).filter(({ name }) => isHidden(name));
  return and(q, ...hidden.map(({ name }) => `-${term("run", name)}`));
}

/**
 * A run's CSS colour. Past the palette, hues are spread around the wheel.
 * @param {string | null | undefined} name
 */
export function runColor(name) {
  const index = named(name)?.colour ?? 0;
  if (index < PALETTE_SIZE) return `var(--series-${index + 1})`;
  const hue = Math.round(index * GOLDEN_ANGLE) % 360;
  return `light-dark(oklch(52% 0.14 ${hue}), oklch(78% 0.12 ${hue}))`;
}

/** @param {string} name */
export function runLabel(name) {
  return named(name)?.label ?? name;
}

/**
 * The name of the run that a source belongs to.
 * @param {string} source
 */
export function runOfSource(source) {
  return run().runs?.find(({ sources }) => sources.includes(source))?.name;
}

/**
 * The name of the one run that a query selects, or that is left when the others are hidden.
 * @param {string} q
 */
export function runOfQuery(q) {
  const [first, second] = shownRuns();
  const chosen = runOfSource(fieldValue(q, "source") ?? "") ?? fieldValue(q, "run");
  return chosen ?? (second ? undefined : first?.name);
}

/**
 * Take a run's label from the start of a sentence, and give it the run's dot.
 * @param {string} text
 * @returns {[HTMLElement | null, string]} the label, if the text has one, and the rest
 */
export function splitRunLabel(text) {
  for (const { name, label } of severalRuns() ? run().runs : []) {
    const start = [`${label}: `, `${name}: `].find((one) => text.startsWith(one));
    if (start) return [h("b", runName(name), ": "), text.slice(start.length)];
  }
  return [null, text];
}

/**
 * A dot in a run's colour.
 * @param {string | null | undefined} name
 */
export function runDot(name) {
  return h("i.run-dot", { style: { "--fill": runColor(name) } });
}

/**
 * A run's dot and label, with its full name on hover.
 * @param {string} name
 */
export function runName(name) {
  return h("span.run-name", { title: name }, runDot(name), h("span.ellipsis", runLabel(name)));
}

/**
 * A source's name, after its run's dot if several runs are open.
 * @param {string} source
 */
export function sourceName(source) {
  return [severalRuns() && [runDot(runOfSource(source)), " "], source];
}

/** @param {string | null | undefined} name */
function named(name) {
  return run().runs?.find((one) => one.name === name);
}
