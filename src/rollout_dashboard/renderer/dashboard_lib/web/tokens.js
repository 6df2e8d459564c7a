/**
 * Split a query into tokens, as index/tokens.py does. The tests hold both to the same cases.
 *
 * Whatever is not plainly a filter is text to search for: `Error: x`, `a<b`, a URL, `f(x)`.
 */

/**
 * @typedef {object} Token
 * @property {"open" | "close" | "or" | "not" | "regex" | "filter" | "text"} kind
 * @property {number} start
 * @property {number} end
 * @property {string} value without its quotes or slashes
 * @property {string} field of a filter: a column's name, `is` or `in`
 * @property {string} operator of a filter, as typed
 * @property {boolean} isQuoted
 * @property {boolean} isUnclosed its quote runs to the end of the query
 */

const FILTER_NAMES = [
  ...["key", "id", "run", "source", "step", "group", "task", "score", "advantage", "turns"],
  ...["chars", "tool", "tag", "is", "in"],
];
const QUOTED = String.raw`"(?:\\.|[^"\\])*"`;
const PREFIXED = String.raw`(?:meta|measure|my)\.(?:${QUOTED}|[^\s:<>="]+)`;
const FILTER = new RegExp(
  String.raw`(${FILTER_NAMES.join("|")}|${PREFIXED})(:?[<>]=?|:|=)(?=[^\s)])`,
  "iy",
);
const PHRASE = new RegExp(QUOTED, "sy");
const REGEX = /\/((?:\\.|[^/\\])+)\/(?=[\s)]|$)/sy;
const [OR, NOT] = [/OR(?=[\s(]|$)/y, /-(?=[^\s\->)])/y];
const BLANK = { value: "", field: "", operator: "", isQuoted: false, isUnclosed: false };

/**
 * Any text can be split, so that a half-typed query can be edited.
 * @param {string} query
 */
export function tokenize(query) {
  /** @type {Token[]} */
  const tokens = [];
  for (let at = 0, depth = 0; at < query.length;) {
    if (/\s/.test(query[at])) {
      at += 1;
      continue;
    }
    const previous = tokens.at(-1)?.kind;
    const mayBeOr = previous !== "or" && previous !== "not" && query.trim() !== "OR";
    const token = { ...BLANK, start: at, ...tokenAt(query, at, depth, mayBeOr) };
    depth += Number(token.kind === "open") - Number(token.kind === "close");
    at = token.end;
    tokens.push(token);
  }
  return tokens;
}

/**
 * @param {string} query
 * @param {number} at
 * @param {number} depth
 * @param {boolean} mayBeOr
 * @returns {Pick<Token, "kind" | "end"> & Partial<Token>}
 */
function tokenAt(query, at, depth, mayBeOr) {
  /** @param {RegExp} pattern */
  const match = (pattern, from = at) => Object.assign(pattern, { lastIndex: from }).exec(query);
  if (query[at] === "(") return { kind: "open", end: at + 1 };
  if (query[at] === ")" && depth) return { kind: "close", end: at + 1 };
  if (mayBeOr && match(OR)) return { kind: "or", end: at + 2 };
  if (match(NOT)) return { kind: "not", end: at + 1 };
  const regex = match(REGEX);
  if (regex) return { kind: "regex", end: at + regex[0].length, value: regex[1] };
  const [head = "", name = "", operator = ""] = match(FILTER) ?? [];
  const start = at + head.length;
  const [isQuoted, phrase] = [query[start] === '"', match(PHRASE, start)?.[0]];
  const unquotedEnd = isQuoted ? query.length : endOfWord(query, start, depth);
  const end = phrase ? start + phrase.length : unquotedEnd;
  const value = phrase ? unquoted(phrase) : query.slice(start + Number(isQuoted), end);
  const isUnclosed = isQuoted && !phrase;
  const kind = head ? "filter" : "text";
  return { kind, end, value, field: fieldOf(name), operator, isQuoted, isUnclosed };
}

/**
 * @param {string} query
 * @param {number} at
 * @param {number} depth
 */
function endOfWord(query, at, depth) {
  // `inner` counts the brackets that the word itself opens, as in f(x).
  for (let inner = 0; at < query.length && !/\s/.test(query[at]); at++) {
    inner += Number(query[at] === "(") - Number(query[at] === ")");
    if (inner < 0 && depth) break;
  }
  return at;
}

/** @param {string} name */
function fieldOf(name) {
  const cut = name.indexOf(".") + 1 || name.length;
  const rest = name.slice(cut);
  return name.slice(0, cut).toLowerCase() + (rest.startsWith('"') ? unquoted(rest) : rest);
}

/** @param {string} text only quotes and backslashes are escaped, so `\boxed` stays as typed */
function unquoted(text) {
  return text.slice(1, -1).replace(/\\(["\\])/g, "$1");
}
