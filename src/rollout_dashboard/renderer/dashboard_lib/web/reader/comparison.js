/** What the Siblings and Diff panes share. */

import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { button } from "../parts.js";
import { turnNumber, turnsOf } from "./conversation.js";
import { outcome, rewardComponents } from "./facts.js";
import { isPolicy } from "./messages.js";

/** @import { Message, Rollout } from "../types.js" */
/** @import { Subject } from "./panes.js" */

/**
 * The turns that all have in common, once. Only the last prompt among them is unfolded.
 * @param {Message[]} messages
 * @param {Subject["renderers"]} renderers
 */
export function sharedOpening(messages, renderers) {
  if (!messages.length) return null;
  const turns = turnsOf(messages);
  const policy = turns.findIndex(({ message }) => isPolicy(message));
  const prompt = Math.max(0, (policy < 0 ? turns.length : policy) - 1);
  /** @type {(start: number, end: number) => HTMLElement | false} */
  const fold = (start, end) =>
    start < end &&
    h(
      "details.fold",
      h(
        "summary",
        `${turnRange(turns[start].index, turns[end]?.index ?? messages.length)}: the same in all`,
      ),
      turns.slice(start, end).map(renderers.turn),
    );
  return [fold(0, prompt), renderers.turn(turns[prompt]), fold(prompt + 1, turns.length)];
}

/**
 * @param {number} start
 * @param {number} end past the last
 */
export function turnRange(start, end) {
  return end - start > 1 ? `Turns ${count(start + 1)}–${count(end)}` : `Turn ${count(end)}`;
}

/**
 * Point the turn numbers within an element at a sibling's transcript.
 * @param {HTMLElement} element
 * @param {string} key
 */
export function linkTurns(element, key) {
  for (const number of element.querySelectorAll(".turn-number")) {
    const index = Number(number.closest("[data-turn]")?.getAttribute("data-turn"));
    number.replaceWith(turnNumber(index, key));
  }
  return element;
}

/**
 * Tells whether a reward component is not the same in all of these.
 * @param {Rollout[]} rollouts
 */
export function varyingRewards(rollouts) {
  return (/** @type {string} */ name) =>
    new Set(rollouts.map(({ meta }) => JSON.stringify(meta.rewards?.[name]))).size > 1;
}

/**
 * Score, advantage and reward components.
 * @param {Rollout} rollout
 * @param {(name: string) => boolean} varies
 */
export function standing(rollout, varies) {
  return [h("div.reader-outcome", outcome(rollout)), rewardComponents(rollout.meta, varies)];
}

/**
 * The first few items drawn, and a button that draws the next few in its place.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @param {string} noun
 * @param {(item: Item) => HTMLElement} draw
 * @returns {HTMLElement[]}
 */
export function inBatches(items, size, noun, draw) {
  const rest = items.slice(size);
  const rows = items.slice(0, size).map(draw);
  return rest.length
    ? [...rows, moreButton(rest.length, noun, () => inBatches(rest, size, noun, draw))]
    : rows;
}

/**
 * @param {number} hidden
 * @param {string} noun
 * @param {() => HTMLElement[] | Promise<HTMLElement[]>} rows what takes the button's place
 */
export function moreButton(hidden, noun, rows) {
  const show = async () => {
    more.disabled = true;
    more.replaceWith(...(await rows()));
  };
  const more = button(plural(hidden, `more ${noun}`), show, { class: "gap" });
  return more;
}
