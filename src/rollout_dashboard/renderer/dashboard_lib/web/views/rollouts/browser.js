/** The left pane: the list, with its layout, order and export above and what it lacks below. */

import { address, can, onRun, run } from "../../api.js";
import { fill, h, refillIfChanged } from "../../dom.js";
import { count, plural } from "../../format.js";
import { icon } from "../../icons.js";
import { button, empty, failure, link, partial, segmented, select } from "../../parts.js";
import { fieldValue, stepRange, without } from "../../query.js";
import { go, onState, state, toRollouts } from "../../state.js";
import { canSortGroups, DEFAULT_SORT, layoutFor } from "./layouts.js";
import { rolloutList } from "./list.js";

/** @import { Layout } from "./layouts.js" */
/** @import { ListStatus } from "./list.js" */

const LAYOUTS = [
  ["groups", "Groups"],
  ["list", "List"],
];
const EXPORTS = [
  ["jsonl", "JSONL", "every message and field"],
  ["csv", "CSV", "for a spreadsheet"],
  ["md", "Markdown", "to read or paste"],
];

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mountBrowser(root, signal) {
  const [tools, body, overlay] = [h("div.browser-tools"), h("div.browser-body"), h("div")];
  const [tally, coverage] = [h("span"), h("span.ellipsis")];
  /** @type {ReturnType<typeof rolloutList>} */
  let list;
  let listed = "";
  let replaced = new AbortController();

  function update() {
    const { q = "", sort = DEFAULT_SORT } = state();
    const layout = layoutFor(state());
    const wanted = JSON.stringify([layout.name, q, sort]);
    refillIfChanged(tools, [wanted, run().has], () => toolbar(layout, q, sort));
    refillIfChanged(coverage, textCoverage(q), () => textCoverage(q));
    if (wanted === listed) return;
    listed = wanted;
    replaced.abort();
    replaced = new AbortController();
    const current = AbortSignal.any([signal, replaced.signal]);
    list = rolloutList(layout, { q, sort }, (status) => show(layout, q, status), current);
    fill(body, list.element, overlay);
    show(layout, q, { total: 0, progress: null, unseen: 0, error: null });
  }

  /**
   * @param {Layout<unknown>} layout
   * @param {string} q
   * @param {ListStatus} status
   */
  function show({ noun }, q, { total, progress, unseen, error }) {
    const isEmpty = Boolean(error) || (total === 0 && progress !== null);
    root.classList.toggle("is-empty", isEmpty);
    fill(tally, progress && [plural(total, noun), " ", partial(progress)]);
    refillIfChanged(overlay, [error?.message, isEmpty && [q, progress?.complete], unseen], () => {
      if (error) return failure(error);
      if (isEmpty) return nothingFound(q, Boolean(progress?.complete));
      const label = [icon("up"), ` ${plural(unseen, `new ${noun}`)}`];
      return unseen > 0 && button(label, () => list.toTop(), { class: "browser-new" });
    });
  }

  fill(root, tools, body, h("div.browser-foot", tally, coverage));
  onRun(update, signal);
  onState(update, signal);
  return {
    /** @param {number} by */
    move: (by, byGroup = false) => list.move(by, byGroup),
  };
}

/**
 * @param {Layout<unknown>} layout
 * @param {string} q
 * @param {string} sort
 */
function toolbar(layout, q, sort) {
  const { has } = run();
  const sorts = layout.sorts.filter(([, , needs]) => !needs || has[needs]);
  if (!has.steps) sorts.unshift([DEFAULT_SORT, "As written"]);
  if (!sorts.some(([key]) => key === sort)) sorts.push([sort, sort]);
  /** @param {string} key */
  const resort = (key) => {
    const pinned = has.groups && layout.name === "list" ? { layout: "list" } : {};
    go({ ...pinned, sort: key === DEFAULT_SORT ? null : key, rollout: null, turn: null });
  };
  /** @param {string} name */
  const relayout = (name) => {
    const isShared = canSortGroups(sort) && !sort.endsWith("spread");
    go({ layout: name === "list" ? name : null, ...(isShared ? {} : { sort: null }) });
  };
  const titles = sorts.map(([key, title]) => [key, title]);
  return [
    has.groups && segmented("Layout", LAYOUTS, layout.name, relayout),
    select("Order", titles, sort, resort),
    h("span.spacer"),
    can.export && exportMenu(q, sort.endsWith("spread") ? DEFAULT_SORT : sort),
  ];
}

/**
 * @param {string} q
 * @param {string} sort
 */
function exportMenu(q, sort) {
  const choices = EXPORTS.map(([format, title, hint]) => {
    const href = address("export", { q, sort, format });
    const onclick = () => menu.hidePopover();
    return h("a", { href, download: true, onclick }, title, h("span.muted", hint));
  });
  const scope = h("p.muted", q ? "Download every match as" : "Download every rollout as");
  const menu = h("div.export-menu.popup", { popover: "auto" }, scope, choices);
  const place = () => {
    const { left, bottom } = opener.getBoundingClientRect();
    menu.style.setProperty("inset", `${bottom + 4}px auto auto ${left}px`);
  };
  const opener = button([icon("download"), " Export"], place, { class: "quiet" });
  opener.popoverTargetElement = menu;
  return [opener, menu];
}

/**
 * Some trainers log every episode's score but only a few episodes' text.
 * @param {string} q
 */
function textCoverage(q) {
  const chosen = fieldValue(q, "source");
  const sources = run().sources.filter(({ name }) => !chosen || name === chosen);
  const written = sources.reduce((sum, { rollouts }) => sum + rollouts, 0);
  const played = sources.reduce((sum, one) => sum + Math.max(one.rollouts, one.episodes ?? 0), 0);
  return played > written && `text for ${count(written)} of ${count(played)} episodes`;
}

/**
 * @param {string} q
 * @param {boolean} complete
 */
function nothingFound(q, complete) {
  if (!complete) return empty(q ? "Searching…" : "Reading the run…");
  const wider = stepRange(q) && without(q, "step");
  return empty(
    "No rollout matches",
    h("p", h("code", q)),
    h(
      "p",
      wider && [link(toRollouts(wider), "Search every step"), " · "],
      link(toRollouts(""), "Clear the search"),
    ),
  );
}
