/** The Jobs tab: five monitors, each behind a card that gives its answer in brief. */

import { can, follow, get } from "../api.js";
import * as conversion from "../board/conversion.js";
import * as coverage from "../board/coverage.js";
import * as jobs from "../board/jobs.js";
import * as quality from "../board/quality.js";
import * as trajectories from "../board/trajectories.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { empty, failure, link, notice, partial } from "../parts.js";
import { onState, state } from "../state.js";

/** @import { Params } from "../backend.js" */
/** @import { Answers, Monitor } from "../board/types.js" */

/** @type {Record<string, Monitor>} */
const MONITORS = { jobs, coverage, trajectories, conversion, quality };
const CLEARED = { show: null, find: null, repeats: null, limit: null, by: null, bin: null };

// The ledger and the jobs' own summaries change without any change to the index.
const POLL_MS = 5000;

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export async function mount(root, signal) {
  await useStyles("board");
  if (signal.aborted) return;
  const [notices, body] = [h("div"), h("div")];
  const cards = h("nav.monitors", { "aria-label": "Monitors" });
  fill(root, h("div.board", cards, notices, body));
  /** @type {Partial<Answers>} */
  const received = {};
  /** @type {Record<string, unknown>} */
  const failures = {};

  function current() {
    const answers = /** @type {Answers} */ (received);
    const offered = Object.keys(MONITORS).filter((name) => {
      return received.board && MONITORS[name].card(answers);
    });
    const wanted = state().panel ?? "";
    return { answers, offered, name: offered.includes(wanted) ? wanted : offered[0] };
  }

  function draw() {
    const { answers, offered, name } = current();
    const faces = offered.map((one) => MONITORS[one].card(answers) ?? []);
    refillIfChanged(cards, [faces, name], () =>
      offered.map((one, at) => card(one, faces[at], one === name)),
    );
    const unread = [...(answers.board?.problems ?? []), ...(answers.coverage?.problems ?? [])];
    const reasons = new Map(unread.map(({ file, reason }) => [file, reason]));
    const progress = answers.board && partial(answers.board);
    const facts = [[...reasons], Object.values(failures).map(String), progress?.textContent];
    refillIfChanged(notices, [facts, state().q], () => [
      Object.values(failures).slice(0, 1).map(failure),
      progress && notice("info", "Trials are still being read, so these figures are ", progress),
      [...reasons].map(([file, reason]) => notice("warn", h("code", file), `: ${reason}`)),
      state().q && h("p.board-note", "The board covers every trial, whatever the search."),
    ]);
    const focused = document.activeElement;
    refillIfChanged(body, [answers, state()], () => {
      if (name) return MONITORS[name].panel(answers);
      const hint = "Jobs and converted datasets appear here as they are written.";
      return answers.board?.complete && empty("No jobs yet", hint);
    });
    // A control that a panel keeps from one drawing to the next loses focus on the way.
    if (focused instanceof HTMLElement && body.contains(focused))
      focused.focus({ preventScroll: true });
  }

  /**
   * @param {keyof Answers} name
   * @param {string} route
   * @param {() => Params | null} params
   */
  function supply(name, route, params) {
    /** @param {any} answer */
    const show = (answer) => {
      received[name] = answer;
      delete failures[name];
      draw();
    };
    /** @param {unknown} error */
    const fail = (error) => {
      failures[name] = error;
      draw();
    };
    const { update } = follow(route, params, show, { signal, fail });
    if (can.live) poll(route, params, show, signal);
    return update;
  }

  const inPanel = (/** @type {string} */ name) => state().panel === name;
  supply("board", "tracer", () => ({}));
  supply("coverage", "coverage", () => (inPanel("coverage") ? coverage.question() : {}));
  supply("quality", "quality", () => ({}));
  supply("trials", "rollouts", () => (inPanel("trajectories") ? trajectories.question() : null));
  onState(draw, signal);
}

/**
 * @param {string} name
 * @param {string[]} face a title, an answer, and a line under it
 * @param {boolean} isCurrent
 */
function card(name, [title, answer, detail], isCurrent) {
  const parts = [h("span", title), h("strong", answer), h("small", detail)];
  const anchor = link({ panel: name, ...CLEARED }, parts);
  if (isCurrent) anchor.setAttribute("aria-current", "true");
  return anchor;
}

/**
 * @param {string} route
 * @param {() => Params | null} params
 * @param {(answer: unknown) => void} show
 * @param {AbortSignal} signal
 */
async function poll(route, params, show, signal) {
  while (!signal.aborted) {
    await new Promise((done) => setTimeout(done, POLL_MS));
    const asked = params();
    if (!asked || document.hidden || signal.aborted) continue;
    // The header reports an outage, and `follow` a refusal.
    const answer = await get(route, asked, signal).catch(() => null);
    if (answer && JSON.stringify(asked) === JSON.stringify(params())) show(answer);
  }
}
