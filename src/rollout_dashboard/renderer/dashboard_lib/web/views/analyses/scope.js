/** Which rollouts an analysis covers. */

import { can, onRun, run } from "../../api.js";
import { h, refillIfChanged } from "../../dom.js";
import { segmented, select } from "../../parts.js";
import { and, onlyField, term, without } from "../../query.js";
import { runLabel, runName, severalRuns, shownOnly, shownRuns } from "../../runs.js";
import { go, onState, state } from "../../state.js";

const MOST_RUN_BUTTONS = 4;

/**
 * The chosen source, and the rest of the search only on request: the search box usually still
 * holds whatever was last clicked, and an analysis of only that would mislead.
 */
export function scope() {
  const { q, within } = state();
  return (within ? q : onlyField(q, "source")) ?? "";
}

/** A published site has answers for one run or all, so with some hidden it shows one at a time. */
export function isRunByRun() {
  const shown = shownRuns().length;
  return !can.customQueries && shown > 1 && shown < run().runs.length;
}

/** The scope without hidden runs. */
export function shownScope() {
  return isRunByRun() ? oneRunScope() : shownOnly(scope());
}

/** The scope of an analysis that follows one training run. */
export function oneRunScope() {
  const name = followedRun();
  return name ? and(scope(), term("run", name)) : shownOnly(scope());
}

/** The name of that run, where there is a choice. */
function followedRun() {
  const names = runsToFollow();
  return names.find((name) => name === state().run) ?? names.at(0);
}

function runsToFollow() {
  if (!severalRuns() || onlyField(scope(), "source")) return [];
  if (!run().has.steps && !isRunByRun()) return [];
  return shownRuns().flatMap(({ name, rollouts }) => (rollouts ? [name] : []));
}

/**
 * The buttons that choose the run of `oneRunScope`.
 * @param {AbortSignal} signal
 * @param {() => boolean} [applies]
 */
export function runSwitch(signal, applies = () => true) {
  const element = h("span.scope");
  /** @param {string} name */
  const choose = (name) => go({ run: name, offset: null, phrase: null });
  function draw() {
    const [names, current = ""] = [applies() ? runsToFollow() : [], followedRun()];
    refillIfChanged(element, [names, current], () => {
      if (names.length < 2) return names.map(runName);
      return names.length > MOST_RUN_BUTTONS
        ? select(
            "Run",
            names.map((name) => [name, runLabel(name)]),
            current,
            choose,
          )
        : segmented(
            "Run",
            names.map((name) => [name, runName(name)]),
            current,
            choose,
          );
    });
  }
  onState(draw, signal);
  onRun(draw, signal);
  return element;
}

/**
 * The checkbox that narrows an analysis to the search, when there is one.
 * @param {AbortSignal} signal
 */
export function scopeSwitch(signal) {
  const element = h("span.scope");
  onState(({ q, within }) => {
    const search = can.customQueries ? without(q, "source") : "";
    const onchange = () => go({ within: within ? null : 1 });
    refillIfChanged(element, [search, within], () => {
      const box = h("input", { type: "checkbox", checked: Boolean(within), onchange });
      return search && h("label", box, "Only", h("code.ellipsis", search));
    });
  }, signal);
  return element;
}
