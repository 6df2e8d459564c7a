/** Which rollouts an analysis covers. */

import { can } from "../../api.js";
import { h, refillIfChanged } from "../../dom.js";
import { onlyField, without } from "../../query.js";
import { go, onState, state } from "../../state.js";

/**
 * The chosen source, and the rest of the search only on request: the search box usually still
 * holds whatever was last clicked, and an analysis of only that would mislead.
 */
export function scope() {
  const { q, within } = state();
  return (within ? q : onlyField(q, "source")) ?? "";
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
