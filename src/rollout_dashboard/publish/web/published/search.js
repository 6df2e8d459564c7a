/** Text search over the published traces, a few shards at each asking. */

import { literal } from "./filter.js";
import { blob, refusal, site } from "./store.js";

/** @import { Term } from "./terms.js" */
/** @typedef {{role: string, content: string, reasoning?: string, context?: boolean, tool_calls?: any[]}} Message */
/** @typedef {{pattern: RegExp, scopes: string[], isNegated: boolean}} Needle */

const SCOPES = ["model", "reasoning", "user", "system", "tool"];
const THINKING = /<(think|thinking|reasoning)>(.*?)(?:<\/\1>|$)/gs;
const [PATIENCE_MS, SHARDS_AT_ONCE, SEARCHES_KEPT] = [300, 4, 8];
const [BEFORE, AFTER] = [40, 140];

/** @type {Map<string, Map<number, Set<number>>>} each search's hits, by the shards searched */
const searches = new Map();

/**
 * @param {Term[]} terms
 * @returns {Needle[]}
 */
export function needlesOf(terms) {
  const places = terms.filter((term) => term.field === "in");
  const scopes = places.map(({ value, isNegated, position }) => {
    if (SCOPES.includes(value.toLowerCase()) && !isNegated) return value.toLowerCase();
    throw refusal(`in: takes one of ${SCOPES.join(", ")}, and cannot be negated.`, 400, position);
  });
  return terms
    .filter((term) => term.field === "text")
    .map(({ value, isNegated }) => ({
      pattern: new RegExp(literal(value), "giu"),
      scopes,
      isNegated,
    }));
}

/**
 * Those of the rollouts that are known to match so far. Asking again searches more.
 * @param {number[]} numbers ascending
 * @param {Needle[]} needles
 */
export async function searched(numbers, needles) {
  if (!needles.length) return { numbers, complete: true, progress: 1 };
  const { traces, has_text: hasText } = await site();
  if (!hasText) throw refusal("This site was published without text to search.", 400, 0);
  const hits = hitsOf(needles);
  let shard = 0;
  const shardOf = numbers.map((number) => {
    while (traces[shard + 1] <= number) shard += 1;
    return shard;
  });
  const needed = [...new Set(shardOf)];
  const waiting = needed.filter((one) => !hits.has(one));
  /** @param {number} one */
  const scan = async (one) => {
    /** @type {{messages: Message[]}[]} */
    const bodies = await blob(`traces/${one}`);
    const found = bodies.flatMap(({ messages }, at) =>
      needles.every((needle) => holds(needle, messages)) ? [traces[one] + at] : [],
    );
    hits.set(one, new Set(found));
  };
  const deadline = performance.now() + PATIENCE_MS;
  while (waiting.length && performance.now() < deadline) {
    await Promise.all(waiting.splice(-SHARDS_AT_ONCE).map(scan));
  }
  return {
    numbers: numbers.filter((number, at) => hits.get(shardOf[at])?.has(number)),
    complete: !waiting.length,
    progress: 1 - waiting.length / (needed.length || 1),
  };
}

/**
 * The first places where the needles match, in reading order.
 * @param {Message[]} messages
 * @param {Needle[]} needles
 * @param {number} most
 */
export function placesIn(messages, needles, most) {
  const places = [];
  for (const { pattern, scopes } of needles.filter((needle) => !needle.isNegated)) {
    const limit = places.length + most;
    for (const [turn, text] of texts(messages, scopes)) {
      for (const { 0: match, index } of text.matchAll(pattern)) {
        if (places.length === limit || !match) break;
        const [before, end] = [
          text.slice(Math.max(0, index - BEFORE), index),
          index + match.length,
        ];
        places.push({ before, match, after: text.slice(end, end + AFTER), turn });
      }
    }
  }
  return places.sort((a, b) => a.turn - b.turn).slice(0, most);
}

/** @param {Needle[]} needles */
function hitsOf(needles) {
  const name = JSON.stringify(needles.map((one) => ({ ...one, pattern: one.pattern.source })));
  const hits = searches.get(name) ?? new Map();
  searches.delete(name);
  searches.set(name, hits);
  for (const oldest of [...searches.keys()].slice(0, -SEARCHES_KEPT)) searches.delete(oldest);
  return hits;
}

/**
 * @param {Needle} needle
 * @param {Message[]} messages
 */
function holds({ pattern, scopes, isNegated }, messages) {
  return texts(messages, scopes).some(([, text]) => text.search(pattern) >= 0) !== isNegated;
}

/**
 * The texts within some scopes, each with the number of its message. See index/terms.py.
 * @param {Message[]} messages
 * @param {string[]} scopes
 * @returns {[number, string][]}
 */
function texts(messages, scopes) {
  return messages.flatMap((message, turn) => {
    const isModel = message.role === "assistant" && !message.context;
    /** @type {(string | undefined)[]} */
    let found = [];
    if (!scopes.length || scopes.includes(isModel ? "model" : message.role)) {
      const calls = (message.tool_calls ?? []).filter((call) => !call.inline);
      const written = calls.map((call) => [call.name, ...leaves(call.arguments)].join("\n"));
      found = [message.reasoning, message.content, ...written];
    } else if (isModel && scopes.includes("reasoning")) {
      const [opening, ...rest] = message.content.split("</think>");
      const unopened = rest.length && !opening.includes("<think>") ? opening : undefined;
      const tagged = [...message.content.matchAll(THINKING)].map((match) => match[2]);
      found = [message.reasoning, unopened, ...tagged];
    }
    return found.flatMap((text) =>
      text === undefined ? [] : [/** @type {[number, string]} */ ([turn, text])],
    );
  });
}

/**
 * @param {unknown} value
 * @returns {string[]}
 */
function leaves(value) {
  if (value === null || typeof value !== "object") return value === null ? [] : [`${value}`];
  if (Array.isArray(value)) return value.flatMap(leaves);
  return Object.entries(value).flatMap(([name, inner]) => [name, ...leaves(inner)]);
}
