/** What is wrong with the whole page: a lost server, a broken run.json, missed files, twin runs. */

import { can, run, serverOutage } from "../api.js";
import { h, refillIfChanged } from "../dom.js";
import { plural } from "../format.js";
import { icon } from "../icons.js";
import { button, link, notice, sentence } from "../parts.js";
import { isHidden, isHiddenFile, runOfSource } from "../runs.js";
import { onState, state } from "../state.js";

/**
 * @param {HTMLElement} root
 * @returns {() => void} to be called after every poll
 */
export function mountBanners(root) {
  /** A live run keeps adding such files, so one dismissal lasts until the page is reloaded. */
  let dismissed = false;

  let twinsDismissed = false;

  let doubtsDismissed = false;

  function dismissDoubts() {
    doubtsDismissed = true;
    draw();
  }

  function dismissTwins() {
    twinsDismissed = true;
    draw();
  }

  function dismiss() {
    dismissed = true;
    draw();
  }

  function draw() {
    const outage = serverOutage();
    const { error, uncovered = [], runs = [], doubts = [] } = run() ?? {};
    const unsure =
      doubtsDismissed || state().view === "files"
        ? []
        : doubts.filter(({ source }) => !isHidden(runOfSource(source)));
    const missed = dismissed ? [] : uncovered.filter((file) => !isHiddenFile(file));
    const twins = twinsDismissed ? [] : runs.filter((one) => one.same_as);
    const pairs = twins.map((one) => `${one.name} holds the same rollouts as ${one.same_as}.`);
    refillIfChanged(root, [outage?.message, error, missed, pairs, unsure], () => [
      outage && notice("error", h("b", outage.message), " ", remedy(outage.status)),
      error && notice("error", h("b", "This page has stopped updating. "), error),
      unsure.length > 0 && doubtNotice(unsure, dismissDoubts),
      missed.length > 0 && uncoveredNotice(missed, dismiss),
      pairs.length > 0 &&
        notice("warn", h("b", "Identical runs. "), pairs.join(" "), dismissButton(dismissTwins)),
    ]);
  }

  onState(draw);
  return draw;
}

/** @param {number | undefined} status */
function remedy(status) {
  if (status && status < 500) return "Open the address that the server printed when it started.";
  return "Start it again or reconnect your tunnel; this page will carry on by itself.";
}

/**
 * @param {string[]} files
 * @param {() => void} dismiss
 */
function uncoveredNotice(files, dismiss) {
  return notice(
    "warn",
    h("b", `run.json does not cover ${plural(files.length, "new file")}`),
    [", such as ", h("code", files[0]), ". Run ", h("code", "rollout-dash detect"), " again. "],
    link({ view: "files" }, "See the files"),
    dismissButton(dismiss),
  );
}

/**
 * @param {{source: string, text: string}[]} doubts
 * @param {() => void} dismiss
 */
function doubtNotice([{ source, text }, ...more], dismiss) {
  const isAlone = can.raw && more.every((other) => other.source === source);
  return notice(
    "warn",
    [h("b", `${source} may be misread. `), sentence(text), " "],
    more.length > 0 && `And ${plural(more.length, "more doubt")}. `,
    link({ view: "files", source: isAlone ? source : null }, "See how this was read"),
    dismissButton(dismiss),
  );
}

/** @param {() => void} dismiss */
function dismissButton(dismiss) {
  return button(icon("close"), dismiss, { class: "quiet", "aria-label": "Dismiss" });
}
