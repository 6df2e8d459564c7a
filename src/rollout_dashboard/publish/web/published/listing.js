/** Pages of rollouts and groups, picked from published rows. No figure is computed here. */

import { column, filtered, numberOf, numbersByKey } from "./filter.js";
import { needlesOf, placesIn, searched } from "./search.js";
import { blob, item, refusal, site } from "./store.js";
import { NUMBER_FIELDS, parse } from "./terms.js";

/** @import { Needle } from "./search.js" */

const LABELS = ["id", "group", "task"];
const [MOST_MEMBERS, MOST_MATCHES, ORDERS_KEPT] = [64, 500, 6];
/** What each place in a row of the `groups` blob holds. */
const GROUP_FIELDS = ["step", "group", "score", "spread", "query"];

/** @type {Map<string, Awaited<ReturnType<typeof matching>> & {order: number[]}>} */
const orders = new Map();

/** @param {Record<string, string>} params */
export async function rollouts({ q, sort = "", offset = "0", limit = "50" }) {
  const field = sort.replace(/^-/, "");
  const { order, needles, status } = await ordered(["rollouts", sort], q, async (numbers) => {
    if (!field) return sort ? numbers.toReversed() : numbers;
    if (![...NUMBER_FIELDS, ...LABELS, "source"].includes(field) && !field.startsWith("meta.")) {
      throw refusal(`Cannot sort by ${field}.`, 400);
    }
    const values = await column(field);
    return sorted(numbers, (number) => values[number], sort);
  });
  const page = order.slice(Number(offset), Number(offset) + Number(limit));
  const rows = await Promise.all(page.map((number) => row(number, needles)));
  return { total: order.length, ...status, rollouts: rows };
}

/** @param {Record<string, string>} params */
export async function groups({ q, sort = "-step", offset = "0", limit = "20" }) {
  /** @type {[any[][], number[], (number | null)[]]} */
  const [table, family, scores] = await Promise.all([
    blob("groups"),
    column("family"),
    column("score"),
  ]);
  const place = GROUP_FIELDS.indexOf(sort.replace(/^-/, ""));
  if (place < 0) throw refusal(`Cannot sort groups by ${sort}.`, 400);
  const { order, numbers, needles, status } = await ordered(["groups", sort], q, async (found) =>
    sorted([...new Set(found.map((number) => family[number]))], (at) => table[at][place], sort),
  );
  const page = order.slice(Number(offset), Number(offset) + Number(limit));
  const members = new Map(page.map((at) => [at, /** @type {number[]} */ ([])]));
  family.forEach((at, number) => members.get(at)?.push(number));
  const matches = new Set(numbers.filter((number) => members.has(family[number])));
  const shown = [...members].map(async ([at, all]) => {
    const ranked = sorted(all, (number) => scores[number], "-score");
    const hits = ranked.filter((number) => matches.has(number));
    const rest = ranked.filter((number) => !matches.has(number));
    const listed = new Set(bothEnds([...hits, ...rest], [...rest, ...hits]));
    const rows = ranked
      .filter((number) => listed.has(number))
      .map(async (number) => ({
        ...(await row(number, number === hits[0] || number === hits.at(-1) ? needles : [])),
        match: matches.has(number),
      }));
    const [, , mean, , query] = table[at];
    const { source, step, group, prompt } = await rows[0];
    const figures = { size: all.length, matches: hits.length, score_mean: mean };
    return { source, step, group, prompt, query, ...figures, rollouts: await Promise.all(rows) };
  });
  return { total: order.length, ...status, groups: await Promise.all(shown) };
}

/**
 * @param {string} key
 * @param {string | undefined} q
 */
export async function rollout(key, q) {
  const [needles, number] = [needlesOf(parse(q)), await numberOf(key)];
  if (number < 0) throw refusal("This site has no rollout with that key.", 404);
  const [listed, body] = await Promise.all([row(number, []), bodyOf(number)]);
  const places = placesIn(body.messages, needles, MOST_MATCHES);
  return { ...listed, ...body, matches: places.map(({ turn, match }) => ({ turn, text: match })) };
}

/**
 * @param {number[]} first whose start is taken
 * @param {number[]} second whose end is taken
 */
function bothEnds(first, second) {
  if (first.length <= MOST_MEMBERS) return first;
  return [...first.slice(0, MOST_MEMBERS / 2), ...second.slice(-MOST_MEMBERS / 2)];
}

/** @param {string | undefined} q */
async function matching(q) {
  const terms = parse(q);
  const needles = needlesOf(terms);
  const fields = terms.filter(({ field }) => field !== "text" && field !== "in");
  const { numbers, ...status } = await searched(await filtered(fields), needles);
  return { numbers, needles, status };
}

/**
 * Scrolling asks for many pages of one order, so finished ones are kept.
 * @param {string[]} kind
 * @param {string | undefined} q
 * @param {(numbers: number[]) => Promise<number[]>} arrange
 */
async function ordered(kind, q, arrange) {
  const name = JSON.stringify([kind, q]);
  let found = orders.get(name);
  if (!found) {
    const matches = await matching(q);
    found = { ...matches, order: await arrange(matches.numbers) };
  }
  orders.delete(name);
  if (found.status.complete) orders.set(name, found);
  for (const oldest of [...orders.keys()].slice(0, -ORDERS_KEPT)) orders.delete(oldest);
  return found;
}

/**
 * Nulls go last either way, numbers precede text, and a shorter label precedes a longer.
 * @param {number[]} items
 * @param {(item: number) => any} valueOf
 * @param {string} sort
 */
function sorted(items, valueOf, sort) {
  const [sign, isLabel] = [sort.startsWith("-") ? -1 : 1, LABELS.includes(sort.replace(/^-/, ""))];
  return items.toSorted((first, second) => {
    const [a, b] = [valueOf(first), valueOf(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const byKind = Number(typeof a === "string") - Number(typeof b === "string");
    return sign * (byKind || (isLabel && a.length - b.length) || Number(a > b) - Number(a < b));
  });
}

/** @param {number} number */
async function bodyOf(number) {
  return item("traces", (await site()).traces, number);
}

/**
 * @param {number} number
 * @param {Needle[]} needles for its snippet
 */
async function row(number, needles) {
  const listed = await item("rows", (await site()).rows, number);
  numbersByKey.set(listed.key, number);
  if (needles.every((needle) => needle.isNegated)) return listed;
  const [snippet] = placesIn((await bodyOf(number)).messages, needles, 1);
  return snippet ? { ...listed, snippet } : listed;
}
