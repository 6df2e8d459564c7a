/** The Changes view: the phrases that separate two sets of rollouts. */

import { follow } from "../api.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { shortcuts } from "../keys.js";
import { empty, failure, partial } from "../parts.js";
import { go, onState, state } from "../state.js";
import { scopeSwitch } from "./analyses/scope.js";
import { controls, question } from "./changes/controls.js";
import { mountDetail } from "./changes/detail.js";
import { findingList, listed } from "./changes/list.js";
import { mountShifts } from "./changes/shifts.js";
import { method, summary } from "./changes/summary.js";

/** @import { Contrast } from "./changes/types.js" */

await Promise.all([useStyles("analyses"), useStyles("changes")]);

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [status, figures, list] = [h("span"), h("div.card.figures"), h("div.findings")];
  const [curves, detailPane] = [h("div.curves"), h("div.card.finding")];
  const toolbar = h("div.toolbar", controls(signal), scopeSwitch(signal), status);
  root.classList.add("changes");
  fill(root, toolbar, h("div.context", figures, curves), h("div.results", list, detailPane));
  const showDetail = mountDetail(detailPane, signal);
  mountShifts(curves, signal);

  /** @type {Contrast | null} */
  let answer = null;
  let asked = "";
  const findings = () => (answer ? listed(answer) : []);
  const selected = () => findings().find(({ query }) => query === state().phrase) ?? findings()[0];

  /** @param {Node} message */
  function standIn(message) {
    answer = null;
    refillIfChanged(list, message.textContent, () => message);
    fill(status);
    draw();
  }

  function draw() {
    const current = answer;
    figures.hidden = !current;
    showDetail(current, selected());
    if (!current) return;
    refillIfChanged(figures, current, () => summary(current));
    const facts = [current, selected()?.query];
    refillIfChanged(list, facts, () => [findingList(current, selected()), method(current)]);
  }

  /** @param {Contrast} latest */
  function show(latest) {
    // While a live run is indexed again, the last comparison stays on the screen.
    if (latest.sample) answer = latest;
    else if (latest.complete) standIn(empty("Nothing to compare", latest.verdict));
    else if (!answer) standIn(empty("Reading the run…", "The comparison needs all of it."));
    fill(status, partial(latest));
    draw();
  }

  onState(() => {
    const wanted = question();
    if (JSON.stringify(wanted) === asked) return draw();
    asked = JSON.stringify(wanted);
    standIn(wanted.params ? empty("Comparing…") : empty(wanted.title, wanted.hint));
  }, signal);
  for (const route of ["changes", "rewarded"]) {
    const params = () => (question().route === route ? question().params : null);
    follow(route, params, show, { signal, fail: (error) => standIn(failure(error)) });
  }

  /** @param {string} key */
  function move(key) {
    const next = findings()[findings().indexOf(selected()) + (key === "j" ? 1 : -1)];
    if (!next) return;
    go({ phrase: next.query }, { replace: true });
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }
  shortcuts("Changes", [{ keys: ["j", "k"], does: "Next or previous phrase", run: move }], signal);
}
