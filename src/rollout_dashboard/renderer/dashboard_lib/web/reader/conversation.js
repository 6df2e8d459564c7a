/** Arranges messages: results join their calls, pairs stand side by side, threads are set in. */

import { h } from "../dom.js";
import { plural } from "../format.js";
import { link } from "../parts.js";
import { deferred } from "./deferred.js";
import { isPolicy } from "./messages.js";

/** @import { Child } from "../dom.js" */
/** @import { Message, ToolCall } from "../types.js" */
/** @typedef {{call: ToolCall, result?: {message: Message, index: number}}} Exchange */
/** @typedef {{message: Message, index: number, exchanges: Exchange[]}} Turn */
/** @typedef {(turn: Turn) => Child} Draw */

/** So many turns are drawn at once, and the rest in stretches as they are needed. */
const [FIRST_TURNS, STRETCH_TURNS] = [30, 10];

/**
 * @param {Message[]} messages
 * @param {Draw} draw
 * @returns {Child}
 */
export function conversation(messages, draw) {
  if (!messages.length) return h("p.reader-remark", "This rollout has no text.");
  const turns = turnsOf(messages);
  const [start, end] = givenExamples(turns);
  const examples = turns.slice(start, end);
  return [
    arranged(turns.slice(0, start), draw),
    examples.length > 0 &&
      h(
        "details.fold",
        h("summary", `${plural(examples.length, "turn")} given to the model as context`),
        examples.map(draw),
      ),
    inStretches(turns.slice(end), messages.length, draw),
  ];
}

/**
 * The messages, with each tool result moved beside the call that it directly follows.
 * @param {Message[]} messages
 */
export function turnsOf(messages) {
  /** @type {Turn[]} */
  const turns = [];
  messages.forEach((message, index) => {
    const answered = message.role === "tool" && exchangeFor(message, turns.at(-1));
    if (answered) answered.result = { message, index };
    else
      turns.push({
        message,
        index,
        exchanges: (message.tool_calls ?? []).map((call) => ({ call })),
      });
  });
  return turns;
}

/**
 * A turn's number, which is also its link.
 * @param {number} index
 * @param {string} [key] the turn's rollout, if it is not the open one
 */
export function turnNumber(index, key) {
  const anchor = link({ turn: index + 1, ...(key && { rollout: key, pane: null }) }, index + 1);
  anchor.className = "turn-number";
  anchor.title = `Link to turn ${index + 1}`;
  // Tab would otherwise stop at every turn; n and p move among them.
  anchor.tabIndex = -1;
  return anchor;
}

/**
 * @param {Message} result
 * @param {Turn | undefined} turn
 */
function exchangeFor({ tool_call_id: id, thread, variant }, turn) {
  if (!turn || turn.message.thread !== thread || turn.message.variant !== variant) return undefined;
  const open = turn.exchanges.filter(({ result }) => !result);
  return open.find(({ call }) => call.id === id) ?? open.find(({ call }) => !id || !call.id);
}

/**
 * The span of few-shot examples or earlier conversation, between the system prompt and the question.
 * @param {Turn[]} turns
 */
function givenExamples(turns) {
  const policy = turns.findIndex(({ message }) => isPolicy(message) || message.variant);
  const end =
    turns.slice(0, Math.max(0, policy)).findLastIndex(({ message }) => message.context) + 1;
  return end ? [turns.findIndex(({ message }) => message.role !== "system"), end] : [0, 0];
}

/**
 * @param {Turn[]} turns
 * @param {number} total how many messages the rollout has
 * @param {Draw} draw
 */
function inStretches(turns, total, draw) {
  // The sides of a pair stand beside each other, so they cannot be cut into stretches.
  const first = turns.some(({ message }) => message.variant) ? turns.length : FIRST_TURNS;
  /** @type {Child[]} */
  const rows = [arranged(turns.slice(0, first), draw)];
  for (let at = first; at < turns.length; at += STRETCH_TURNS) {
    const stretch = turns.slice(at, at + STRETCH_TURNS);
    const end = turns[at + STRETCH_TURNS]?.index ?? total;
    rows.push(deferred(stretch[0].index, end, () => arranged(stretch, draw)));
  }
  return rows;
}

/**
 * @param {Turn[]} turns
 * @param {Draw} draw
 */
function arranged(turns, draw) {
  return runsOf(turns, ({ variant }) => Boolean(variant)).map((run) =>
    run[0].message.variant ? pair(run, draw) : threaded(run, draw),
  );
}

/**
 * @param {Turn[]} turns
 * @param {Draw} draw
 */
function pair(turns, draw) {
  const sides = runsOf(turns, ({ variant }) => variant).map((side) => {
    const { variant } = side[0].message;
    return h("div.column", { "data-variant": variant }, h("h3", variant), threaded(side, draw));
  });
  return h("div.pair", sides);
}

/**
 * @param {Turn[]} turns
 * @param {Draw} draw
 */
function threaded(turns, draw) {
  return runsOf(turns, ({ thread }) => thread).map((run) => {
    const { thread } = run[0].message;
    if (!thread) return run.map(draw);
    return h(
      "details.fold.thread",
      { open: true },
      h("summary", "Thread ", h("b", thread)),
      run.map(draw),
    );
  });
}

/**
 * Split where the value of `label` changes.
 * @param {Turn[]} turns
 * @param {(message: Message) => unknown} label
 */
function runsOf(turns, label) {
  /** @type {Turn[][]} */
  const runs = [];
  for (const turn of turns) {
    const last = runs.at(-1);
    if (last && label(last[0].message) === label(turn.message)) last.push(turn);
    else runs.push([turn]);
  }
  return runs;
}
