/** Small pieces of interface that every view shares. Their looks are in styles/parts.css. */

import { run } from "./api.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { go, href, onState } from "./state.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Changes } from "./state.js" */
/** @import { Problem, Progress, Row } from "./types.js" */
/** @typedef {"" | "accent" | "good" | "warn" | "error"} Tone */

/** What each flag of a rollout means. */
export const FLAGS = {
  error: "The rollout ended in an error",
  truncated: "The model was cut off by a limit",
  looping: "The model repeats itself",
  malformed: "The model left a tag unclosed",
  empty: "The model wrote nothing",
};

/**
 * A link to another state of the page.
 * @param {Changes} changes
 * @param {...Child} children
 */
export function link(changes, ...children) {
  // The rest of the state may have moved on since the link was drawn.
  const aim = () => anchor.setAttribute("href", href(changes));
  const anchor = h("a", { href: href(changes), onpointerdown: aim, onclick: aim }, children);
  return anchor;
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => void} onclick
 * @param {Attributes} [attributes] the class "quiet" drops the border
 */
export function button(label, onclick, attributes) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * @param {string} label
 * @param {string[][]} options each a value and its text
 * @param {string} current
 * @param {(value: string) => void} onchange
 */
export function select(label, options, current, onchange) {
  const menu = h(
    "select",
    { "aria-label": label, onchange: () => onchange(menu.value) },
    options.map(([value, text]) => h("option", { value, selected: value === current }, text)),
  );
  return menu;
}

/**
 * A box that narrows a view. Its text lives in the fragment as `filter`.
 * @param {string} label
 * @param {AbortSignal} signal
 */
export function filterBox(label, signal) {
  const oninput = () => go({ filter: input.value }, { replace: true });
  const input = h("input.filter", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    oninput,
  });
  onState(({ filter = "" }) => input.value === filter || (input.value = filter), signal);
  return input;
}

/**
 * Whether some text holds every word of a filter, in any case.
 * @param {string} text
 * @param {string} [filter]
 */
export function passes(text, filter = "") {
  const folded = text.toLowerCase();
  return filter
    .toLowerCase()
    .split(/\s+/)
    .every((word) => folded.includes(word));
}

/** Says why a run shows no rollouts; nothing if it has some. */
export function noRollouts() {
  if (run().rollouts > 0 || !run().complete) return null;
  const more = link({ view: "files" }, "See which files were read");
  return notice("info", "No rollouts were found in this run. ", more);
}

/**
 * A row of buttons of which one is pressed.
 * @param {string} label
 * @param {(string[] | [string, Child])[]} options each a value and its text
 * @param {string} current
 * @param {(value: string) => void} onchange
 */
export function segmented(label, options, current, onchange) {
  const buttons = options.map(([value, text], index) => {
    const press = () => {
      buttons.forEach((other, at) => other.setAttribute("aria-pressed", `${at === index}`));
      onchange(value);
    };
    return button(text, press, { "aria-pressed": value === current });
  });
  return h("div.segmented", { role: "group", "aria-label": label }, buttons);
}

/**
 * @param {Child} title
 * @param {Child} hint a line that says how to read the section
 * @param {...Child} children
 */
export function section(title, hint, ...children) {
  return h("section.section", h("header", h("h2", title), hint && h("p.muted", hint)), children);
}

/**
 * A headline figure; put several in a `div.stats`.
 * @param {string} label
 * @param {Child} value
 * @param {Changes} [target] where the rollouts behind it are
 */
export function stat(label, value, target) {
  const parts = [h("strong", value), h("span", label)];
  const element = target ? link(target, parts) : h("div", parts);
  element.classList.add("stat");
  return element;
}

/**
 * @param {"info" | "warn" | "error"} kind
 * @param {...Child} children
 */
export function notice(kind, ...children) {
  return h("div.notice", { class: kind, role: kind === "error" ? "alert" : null }, children);
}

/** @param {Problem} problem */
export function problemNotice({ file, line, reason }) {
  return notice("warn", h("code", file), line !== null && `, line ${line}`, `: ${reason}`);
}

/** @param {unknown} error */
export function failure(error) {
  return notice("error", error instanceof Error ? error.message : String(error));
}

/**
 * What stands where there is nothing to show.
 * @param {string} title
 * @param {...Child} children
 */
export function empty(title, ...children) {
  return h("div.empty", h("strong", title), h("div", children));
}

/**
 * Marks an answer as unfinished; nothing once it is complete.
 * @param {Progress} answer
 */
export function partial({ complete, progress }) {
  if (complete) return null;
  return h(
    "span.partial",
    progress == null ? "partial" : `partial, ${Math.floor(100 * progress)}%`,
  );
}

/**
 * @param {Child} text
 * @param {Tone} [kind]
 * @param {string} [title]
 */
export function badge(text, kind = "", title) {
  return h("span.badge", { class: kind, title }, text);
}

/** @param {string[]} flags */
export function flagBadges(flags) {
  const abandoned = "The run was resumed from an earlier step, and left this attempt behind";
  const meanings = /** @type {Record<string, string>} */ ({ ...FLAGS, abandoned });
  return flags.map((flag) => badge(flag, flag === "error" ? "error" : "warn", meanings[flag]));
}

/**
 * A score's CSS colour: orange through grey to blue, which colour-blind readers can tell apart.
 * @param {number | null | undefined} score
 * @param {[number, number] | null} [range] by default the run's lowest and highest score
 */
export function scoreColor(score, range = run().score_range) {
  if (score == null) return "transparent";
  const [low, high] = range && range[0] < range[1] ? range : [0, 1];
  const lean = Math.max(-1, Math.min(1, (2 * (score - low)) / (high - low) - 1));
  const end = lean < 0 ? "--score-low" : "--score-high";
  return `color-mix(in oklab, var(${end}) ${Math.round(100 * Math.abs(lean))}%, var(--score-mid))`;
}

/**
 * A score as a swatch and a number.
 * @param {number | null | undefined} score
 */
export function scoreChip(score) {
  const swatch = h("i.square", {
    class: score == null ? "unscored" : "",
    style: { "--fill": scoreColor(score) },
  });
  return h("span.score", { title: score ?? "No score" }, swatch, format.score(score));
}

/**
 * One rollout as a small square; a link if the attributes hold `href`.
 * @param {{score: number | null, flags?: string[]}} row
 * @param {Attributes} [attributes]
 */
export function scoreSquare({ score, flags }, attributes = {}) {
  const square = h(attributes.href ? "a.square" : "i.square", {
    style: { "--fill": scoreColor(score) },
    "aria-label": attributes.href ? `Score ${format.score(score)}` : null,
    ...attributes,
  });
  square.classList.toggle("unscored", score == null);
  square.classList.toggle("errored", flags?.includes("error") ?? false);
  return square;
}

/**
 * The search hit in its context, or else the start of what the model wrote.
 * @param {Pick<Row, "snippet" | "preview" | "reasoning">} row
 * @param {number} [lead] the most characters to show before the hit
 * @returns {Child}
 */
export function snippetText({ snippet, preview, reasoning }, lead = 40) {
  if (!snippet) return previewText(preview, reasoning);
  const letters = [...snippet.before];
  const wholeWords = letters
    .slice(-lead)
    .join("")
    .replace(/^\S*\s+(?=\S)/, "");
  const before = letters.length > lead ? `…${wholeWords}` : snippet.before;
  return [before, h("mark", snippet.match), snippet.after];
}

/**
 * A short answer loses its tags, and is followed by the start of its reasoning.
 * @param {string} preview
 * @param {string} [reasoning]
 */
function previewText(preview, reasoning) {
  if (!preview) return h("span.muted", "(no model text)");
  const bare = /^<answer>\s*(\S[^]*?)\s*<\/answer>$/.exec(preview)?.[1] ?? preview;
  return [bare, reasoning && h("span.muted", " · ", reasoning)];
}

/**
 * A short confirmation that fades by itself.
 * @param {string} text
 */
export function toast(text) {
  document.querySelector(".toast")?.remove();
  const element = h("div.toast", { role: "status" }, text);
  document.body.append(element);
  setTimeout(() => element.remove(), Math.max(2000, 70 * text.length)); // time to read it
}

/**
 * Put text on the clipboard, and say so.
 * @param {string} text
 * @param {string} [what]
 */
export async function copy(text, what = "Text") {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Over plain HTTP to another host there is no clipboard API.
    /** @param {ClipboardEvent} event */
    const supply = (event) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", supply);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", supply);
    if (!copied) return toast("The browser refused to copy");
  }
  toast(`${what} copied`);
}

/**
 * A sentence from the server, with what it puts between backticks set as code.
 * @param {string} text
 */
export function sentence(text) {
  // The code may itself hold backticks, as a quoted code fence does.
  const parts = text.split(/(“.*”|`.+?`(?![`\w]))/s);
  return parts.map((part, at) => (at % 2 && part[0] === "`" ? h("code", part.slice(1, -1)) : part));
}
