/** The Compare view: which of two sides scores higher, whether that is real, and where. */

import { follow } from "../api.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { empty, failure, partial } from "../parts.js";
import { onState, state } from "../state.js";
import { mountControls, question } from "./compare/controls.js";
import { breakdownSection, mountWriting, settingsSection } from "./compare/differences.js";
import { mountOverview } from "./compare/overview.js";
import { mountTasks } from "./compare/tasks.js";
import { verdictCard } from "./compare/verdict.js";

/** @import { Comparison } from "./compare/types.js" */

await Promise.all(["reader", "transcript", "compare", "compare_view"].map(useStyles));

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [status, verdict] = [h("span"), h("div", { "aria-live": "polite" })];
  const [breakdown, settings] = [h("div"), h("div")];
  const controls = mountControls(signal);
  const [overview, tasks, writing] = [mountOverview(), mountTasks(signal), mountWriting(signal)];
  const lower = h("div.compare-lower", h("div", breakdown, settings), writing.element);
  const body = h("div.compare-body", verdict, overview.element, tasks.element, lower);
  fill(root, h("div.toolbar", controls.element, status), body);

  /** @type {Comparison | null} */
  let answer = null;
  let asked = "";
  /** @type {Node} */
  let standIn = empty("Comparing…");

  function draw() {
    const found = answer?.difference == null ? null : answer;
    controls.show(answer);
    refillIfChanged(verdict, found ?? standIn.textContent, () =>
      found ? verdictCard(found) : standIn,
    );
    overview.show(answer);
    tasks.show(found);
    writing.show(found);
    lower.hidden = !found;
    if (!found) return;
    const facts = [found.breakdown, found.a, found.b, state().by, controls.columns().length];
    refillIfChanged(breakdown, facts, () => breakdownSection(found, controls.columns()));
    refillIfChanged(settings, [found.config, found.a, found.b], () => settingsSection(found));
  }

  /** @param {Comparison} latest */
  function show(latest) {
    fill(status, partial(latest));
    // While a live run is indexed again, the last comparison stays on the screen.
    if (latest.complete) {
      answer = latest;
      standIn = empty("Nothing to compare", latest.verdict);
      body.ariaBusy = "false";
    }
    draw();
  }

  /** @param {unknown} error */
  function fail(error) {
    [answer, standIn, body.ariaBusy] = [null, failure(error), "false"];
    fill(status);
    draw();
  }

  controls.onColumns(draw);
  onState(() => {
    const wanted = JSON.stringify(question());
    if (wanted !== asked) [asked, body.ariaBusy] = [wanted, "true"];
    if (!question()) {
      [answer, body.ariaBusy] = [null, "false"];
      standIn = empty("Nothing to compare", "Show another run, from the list in the header.");
    }
    draw();
  }, signal);
  follow("compare", question, show, { signal, fail });
}
