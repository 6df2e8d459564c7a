/** The part of the query language that needs no server: ANDed terms, each perhaps negated. */

import { needsServer, refusal } from "./store.js";

/**
 * @typedef {object} Term
 * @property {string} field "text" for words and phrases
 * @property {string} operator =, <, <=, >, >= or ..
 * @property {string} value
 * @property {number[]} numbers the value, or a range's ends, when it is numeric
 * @property {boolean} isQuoted
 * @property {boolean} isNegated
 * @property {number} position
 */

export const NUMBER_FIELDS = ["step", "score", "advantage", "turns", "chars"];
const OTHER_FIELDS = ["source", "group", "task", "id", "key", "tool", "tag", "is", "in"];
const QUOTED = String.raw`"(?:\\.|[^"\\])*"`;
const NAMES = [...NUMBER_FIELDS, ...OTHER_FIELDS].join("|");
const FIELD = String.raw`(${NAMES}|meta\.(?:${QUOTED}|[^\s:<>="]+))(:?[<>]=?|:|=)(?=[^\s)])`;
const TERM = new RegExp(String.raw`(-(?=[^\s\->)]))?(?:${FIELD})?(${QUOTED}|\S+)`, "gis");
const NUMBER = String.raw`[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`;
const [ONE_NUMBER, RANGE] = [`^${NUMBER}$`, `^(${NUMBER})?\\.\\.(${NUMBER})?$`].map(
  (source) => new RegExp(source),
);
const REGEX = /^\/(?:\\.|[^/\\])+\/(?=[\s)]|$)/s;

/**
 * @param {string} [q]
 * @returns {Term[]}
 */
export function parse(q = "") {
  return [...q.matchAll(TERM)].map((match) => {
    const [, minus = "", name, sign = "", written] = match;
    const position = match.index + minus.length;
    const isQuoted = written.length > 1 && written.startsWith('"') && written.endsWith('"');
    if (written.startsWith('"') && !isQuoted) {
      throw refusal('This quote is never closed. Add a " at the end.', 400, position);
    }
    if (!name && ((written === "OR" && q.trim() !== "OR") || written.startsWith("("))) {
      throw needsServer("A query with OR or brackets", position);
    }
    if (!name && REGEX.test(q.slice(position))) throw needsServer("A regular expression", position);
    const value = isQuoted ? unquoted(written) : written;
    const term = { value, isQuoted, position, isNegated: Boolean(minus) };
    if (!name) return { ...term, field: "text", operator: "=", numbers: [] };
    return withNumbers({ ...term, field: fieldOf(name), operator: sign.replace(/^:/, "") || "=" });
  });
}

/** @param {string} text */
function unquoted(text) {
  return text.slice(1, -1).replace(/\\(["\\])/g, "$1");
}

/** @param {string} name */
function fieldOf(name) {
  if (!/^meta\./i.test(name)) return name.toLowerCase();
  return `meta.${name[5] === '"' ? unquoted(name.slice(5)) : name.slice(5)}`;
}

/**
 * @param {Omit<Term, "numbers">} term
 * @returns {Term}
 */
function withNumbers(term) {
  const { field, operator, value, isQuoted, position } = term;
  if (OTHER_FIELDS.includes(field)) {
    if (operator === "=") return { ...term, numbers: [] };
    throw refusal(`${field} is not a number. Write ${field}:${value}.`, 400, position);
  }
  if (ONE_NUMBER.test(value)) return { ...term, numbers: [Number(value)] };
  const ends = operator === "=" && !isQuoted && value !== ".." && value.match(RANGE);
  if (ends) {
    const numbers = [Number(ends[1] ?? -Infinity), Number(ends[2] ?? Infinity)];
    return { ...term, operator: "..", numbers };
  }
  if (operator !== "=" || (NUMBER_FIELDS.includes(field) && value !== "none")) {
    throw refusal(`${field} needs a number, as in ${field}:5 or ${field}>0.5.`, 400, position);
  }
  return { ...term, numbers: [] };
}
