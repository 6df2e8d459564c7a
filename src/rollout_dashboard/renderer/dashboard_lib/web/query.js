/** Writing and editing query strings. Only the back end evaluates them. */

import { run } from "./api.js";

const TOKEN = /-?\/(?:\\.|[^\\/])+\/(?=[\s)]|$)|(?:"(?:\\.|[^\\"])*"?|[^\s"()])+|[()]/gs;
const MOST_SCOPES = 6;

/**
 * Text to be searched for literally.
 * @param {string} text
 */
export function phrase(text) {
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/**
 * A term that selects one value of a field.
 * @param {string} field
 * @param {string | number | null} value
 */
export function term(field, value) {
  if (value === null) return `${field}:none`;
  const bare = typeof value === "number" || (/^[\w-]+$/.test(value) && value !== "none");
  return `${field}:${bare ? value : phrase(value)}`;
}

/**
 * @param {number | null} low
 * @param {number | null} [high]
 */
export function stepTerm(low, high = low) {
  return low === high ? term("step", low) : `step:${low}..${high}`;
}

/**
 * A query that needs all of these to match.
 * @param {...(string | null | undefined | false)} queries
 */
export function and(...queries) {
  const parts = queries.map((q) => (q || "").trim()).filter(Boolean);
  return (parts.length > 1 ? parts.flatMap(conjuncts) : parts).join(" ");
}

/**
 * The query with its terms on a field replaced by another term, or removed.
 * @param {string | undefined} q
 * @param {string} field
 * @param {string | null} replacement
 */
export function withField(q = "", field, replacement) {
  const others = conjuncts(q).filter((part) => !isOn(field, part));
  if (others.length === conjuncts(q).length) return and(q, replacement);
  return and(...others, replacement);
}

/**
 * The query without its terms on any of these fields.
 * @param {string | undefined} q
 * @param {...string} fields
 */
export function without(q = "", ...fields) {
  return fields.reduce((rest, field) => withField(rest, field, null), q);
}

/**
 * The query's terms on one field alone.
 * @param {string | undefined} q
 * @param {string} field
 */
export function onlyField(q = "", field) {
  return and(...conjuncts(q).filter((part) => isOn(field, part)));
}

/**
 * The value that the whole query requires of a field, unquoted.
 * @param {string | undefined} q
 * @param {string} field
 */
export function fieldValue(q = "", field) {
  const found = conjuncts(q).find((part) => isOn(field, part) && part[field.length] === ":");
  const value = found?.slice(field.length + 1);
  return value?.startsWith('"') ? value.slice(1, -1).replace(/\\(["\\])/g, "$1") : value;
}

/**
 * The steps that the query selects, as a closed range.
 * @param {string | undefined} q
 * @returns {[number, number] | null}
 */
export function stepRange(q = "") {
  let [low, high] = [-Infinity, Infinity];
  for (const part of conjuncts(q)) {
    const [, operator, from, to = from] =
      part.match(/^step(:|[<>]=?)(-?\d+(?:\.\d+)?)(?:\.\.(-?\d+(?:\.\d+)?))?$/) ?? [];
    if (!operator) continue;
    const beyond = operator === "<" || operator === ">" ? 1e-6 : 0;
    if (operator[0] !== "<") low = Math.max(low, Number(from) + beyond);
    if (operator[0] !== ">") high = Math.min(high, Number(to) - beyond);
  }
  return low === -Infinity && high === Infinity ? null : [low, high];
}

/**
 * The query once for each source that it covers, largest first, because a mean over training and
 * evaluation together describes neither. Only the largest few sources are given.
 * @param {string | undefined} q
 * @returns {{name: string, q: string}[]}
 */
export function sourceScopes(q = "") {
  const sources = run().sources.filter((source) => source.rollouts > 0);
  const chosen = fieldValue(q, "source");
  if (chosen !== undefined || sources.length < 2) {
    return [{ name: chosen ?? sources[0]?.name ?? "", q }];
  }
  return sources
    .sort((a, b) => b.rollouts - a.rollouts)
    .slice(0, MOST_SCOPES)
    .map(({ name }) => ({ name, q: and(q, term("source", name)) }));
}

/**
 * @param {string} field
 * @param {string} part
 */
function isOn(field, part) {
  const isAlone = part.match(TOKEN)?.length === 1;
  return isAlone && part.startsWith(field) && /^[:<>=]\S/.test(part.slice(field.length));
}

/**
 * The parts of a query that are ANDed at its top level, as written. `a OR b` is one part.
 * @param {string} q
 */
function conjuncts(q) {
  /** @type {[number, number][]} */
  const spans = [];
  let depth = 0;
  let joining = false;
  for (const { 0: token, index } of q.matchAll(TOKEN)) {
    const last = spans.at(-1);
    const continues = depth > 0 || joining || token === "OR" || last?.[1] === index;
    joining = token === "OR";
    if (last && continues) last[1] = index + token.length;
    else spans.push([index, index + token.length]);
    if (token === "(") depth += 1;
    if (token === ")" && depth > 0) depth -= 1;
  }
  return spans.map(([start, end]) => q.slice(start, end));
}
