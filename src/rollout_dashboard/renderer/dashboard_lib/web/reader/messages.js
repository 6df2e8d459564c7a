/** Facts about messages that do not depend on how they are drawn. */

import { valueText } from "../format.js";

/** @import { Message, ToolCall } from "../types.js" */

/** @param {Message} message */
export function isPolicy(message) {
  return message.role === "assistant" && !message.context;
}

/** @param {Message} message */
export function speaker({ name, role }) {
  return name || role;
}

/**
 * A call's arguments by name. Strings stay as they are, so that code keeps its line breaks.
 * @param {ToolCall} call
 * @returns {string[][]}
 */
export function argumentTexts({ arguments: given }) {
  if (given == null || given === "") return [];
  if (!isObject(given)) return [["", valueText(given)]];
  return Object.entries(given).map(([name, value]) => [name, valueText(value)]);
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * All that a message says, in reading order.
 * @param {Message} message
 * @returns {{part: string, text: string}[]}
 */
export function passages({ reasoning = "", content, tool_calls: calls = [] }) {
  const called = calls
    .filter((call) => !call.inline)
    .flatMap((call, at) => {
      const label = at ? `call ${at + 1}` : "call";
      return [
        { part: label, text: call.name },
        ...argumentTexts(call).map(([name, text]) => ({ part: `${label}: ${name}`, text })),
      ];
    });
  const all = [
    { part: "reasoning", text: reasoning },
    { part: "content", text: content },
    ...called,
  ];
  return all.filter(({ text }) => text);
}

/**
 * Whether two messages say the same. Call ids are ignored, since samplers draw them at random.
 * @param {Message | undefined} a
 * @param {Message | undefined} b
 */
export function sameMessage(a, b) {
  if (!a || !b || a.role !== b.role || a.content !== b.content) return false;
  const rest = (/** @type {Message} */ message) =>
    JSON.stringify([passages({ ...message, content: "" }), message.images]);
  return rest(a) === rest(b);
}

/**
 * How many opening messages all these rollouts have in common.
 * @param {Message[][]} rollouts
 */
export function sharedTurns([first, ...others]) {
  const differing = first.findIndex((one, at) => others.some((all) => !sameMessage(one, all[at])));
  return differing < 0 ? first.length : differing;
}

/**
 * A transcript as plain text, for the clipboard.
 * @param {Message[]} messages
 */
export function plainText(messages) {
  return messages
    .map((message) => {
      const heading = [speaker(message), message.variant, message.thread].filter(Boolean);
      const lines = passages(message).map(({ part, text }) =>
        part === "content" ? text : `(${part}) ${text}`,
      );
      return [`[${heading.join(", ")}]`, ...lines].join("\n");
    })
    .join("\n\n");
}
