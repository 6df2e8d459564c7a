/** Tests field terms against the site's columns. index/sql.py gives them their meaning. */

import { blob, item, refusal, site } from "./store.js";
import { NUMBER_FIELDS } from "./terms.js";

/** @import { Term } from "./terms.js" */
/** @typedef {(number: number) => boolean} Test whether the rollout of that number passes */

/** @type {Record<string, (value: number, low: number, high: number) => boolean>} */
const COMPARISONS = {
  "=": (value, wanted) => value === wanted,
  "<": (value, bound) => value < bound,
  "<=": (value, bound) => value <= bound,
  ">": (value, bound) => value > bound,
  ">=": (value, bound) => value >= bound,
  "..": (value, low, high) => low <= value && value <= high,
};

/** @type {Map<string, number>} the keys of the rows seen so far, which spares loading them all */
export const numbersByKey = new Map();

/**
 * One value for each rollout.
 * @param {string} field
 * @returns {Promise<any[]>}
 */
export async function column(field) {
  if (field.startsWith("meta.")) {
    const name = field.slice(5);
    /** @type {Record<string, unknown>[]} */
    const facts = await blob("columns/meta");
    const { aliases } = await site();
    const ours = Object.hasOwn(aliases, name) ? await column(aliases[name]) : [];
    return facts.map((one, at) => (Object.hasOwn(one, name) ? one[name] : (ours[at] ?? null)));
  }
  const [values, { sources }] = [await blob(`columns/${field}`), await site()];
  return field === "source" ? values.map((/** @type {number} */ id) => sources[id]) : values;
}

/**
 * The numbers of the rollouts that satisfy all these field terms.
 * @param {Term[]} terms
 */
export async function filtered(terms) {
  let numbers = Array.from({ length: (await site()).count }, (_, number) => number);
  const tests = await Promise.all(terms.map(testOf));
  for (const [at, test] of tests.entries()) {
    numbers = numbers.filter((number) => test(number) !== terms[at].isNegated);
  }
  return numbers;
}

/** @param {Term[]} terms on the source alone */
export async function sourcesOf(terms) {
  const names = Object.values((await site()).sources);
  return names.filter((name) => terms.every((term) => labelTest(term)(name) !== term.isNegated));
}

/** @param {string} key */
export async function numberOf(key) {
  return numbersByKey.get(key) ?? (await column("key")).indexOf(key);
}

/**
 * @param {Term} term
 * @returns {Promise<Test>}
 */
async function testOf(term) {
  const { field, value, isQuoted, numbers } = term;
  if (field === "key") return among(value.split(","));
  if (field === "tag") return noted((note) => note.tags.some(labelTest(term)));
  if (field === "is") return stateTest(term);
  const values = await column(field);
  if (value === "none" && !isQuoted && field !== "tool") return (at) => values[at] === null;
  if (numbers.length) {
    const compare = COMPARISONS[term.operator];
    return (at) => compare(asNumber(values[at]), numbers[0], numbers[1]);
  }
  if (NUMBER_FIELDS.includes(field)) return () => false;
  if (field !== "tool" && !field.startsWith("meta.")) {
    const test = labelTest(term);
    return (at) => values[at] !== null && test(values[at]);
  }
  const [{ separator }, test] = [await site(), labelTest(term, true)];
  const truth = ["false", "true"].indexOf(value.toLowerCase());
  return (at) =>
    (truth >= 0 && asNumber(values[at]) === truth) ||
    (Boolean(values[at]) && `${values[at]}`.split(separator).some(test));
}

/** @param {unknown} value */
function asNumber(value) {
  const spellsNone = value === null || (typeof value === "string" && !/\d/.test(value));
  return spellsNone ? NaN : Number(value);
}

/**
 * A quoted value is exact. A bare one ignores case, and `*` in it stands for anything.
 * @param {Term} term
 * @returns {(label: string) => boolean}
 */
function labelTest({ value, isQuoted }, ignoresCase = !isQuoted) {
  const pieces = (isQuoted ? [value] : value.split("*")).map(literal);
  const pattern = new RegExp(`^${pieces.join(".*")}$`, ignoresCase ? "is" : "s");
  return (label) => pattern.test(label);
}

/** @param {string} text */
export function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/**
 * @param {Term} term
 * @returns {Promise<Test>}
 */
async function stateTest({ value, position }) {
  const [state, { flags }] = [value.toLowerCase(), await site()];
  if (state === "starred") return noted((note) => note.starred);
  if (state === "noted") return noted((note) => Boolean(note.text));
  const values = await column(state === "unscored" ? "score" : "flags");
  if (state === "unscored") return (at) => values[at] === null;
  if (Object.hasOwn(flags, state)) return (at) => (values[at] & flags[state]) !== 0;
  const states = [...Object.keys(flags), "unscored", "starred", "noted"].join(", ");
  throw refusal(`is:${value} is unknown. Choose from: ${states}.`, 400, position + 3);
}

/** @typedef {{key: string, starred: boolean, text: string, tags: string[], detached: boolean}} Note */

/** @param {(note: Note) => boolean} test */
async function noted(test) {
  /** @type {{notes: Note[]}} */
  const { notes } = await item("answers/notes", [0], 0);
  return among(notes.filter((note) => !note.detached && test(note)).map((note) => note.key));
}

/**
 * @param {string[]} keys
 * @returns {Promise<Test>}
 */
async function among(keys) {
  const numbers = new Set(await Promise.all(keys.map(numberOf)));
  return (number) => numbers.has(number);
}
