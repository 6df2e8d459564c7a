/** The one line under Rollouts that leads to the findings. */

import { follow, run } from "../../api.js";
import { h, refill } from "../../dom.js";
import { plural } from "../../format.js";
import { link } from "../../parts.js";
import { isHidden } from "../../runs.js";
import { onState } from "../../state.js";

/** @import { Findings } from "./types.js" */

// The search reads much of the run, so it starts once the first screen has had its turn.
const DELAY_MS = 1500;

/** @param {AbortSignal} signal */
export function findingsPointer(signal) {
  const element = h("p.findings-pointer.ellipsis", { hidden: true });
  /** @type {Findings["findings"]} */
  let ofAllRuns = [];
  let isComplete = false;
  /** @param {Findings} answer */
  function show({ findings, complete }) {
    [ofAllRuns, isComplete] = [findings, complete];
    draw();
  }
  function draw() {
    const findings = ofAllRuns.filter((finding) => !isHidden(finding.run));
    element.hidden = !findings.length;
    if (!findings.length) return;
    const target = { view: "changes", q: null, compare: null, finding: null, phrase: null };
    const first = findings[0].text.replace(/`([^`]+)`/g, "$1");
    refill(
      element,
      link(target, h("b", plural(findings.length, "finding"), !isComplete && " so far"), first),
    );
  }
  onState(draw, signal);
  const params = () => (run().has.steps && run().has.changes !== false ? { q: "" } : null);
  setTimeout(() => signal.aborted || follow("findings", params, show, { signal }), DELAY_MS);
  return element;
}
