/** One query's rollouts as a virtual list that follows the open rollout and the growing run. */

import { get, keepFresh } from "../../api.js";
import { h } from "../../dom.js";
import { onNotes } from "../../notes.js";
import { and, term } from "../../query.js";
import { go, onState, state } from "../../state.js";
import { virtualList } from "../../virtual.js";
import { DEFAULT_SORT, opening } from "./layouts.js";
import { Pages } from "./pages.js";
import { missingSnippets } from "./snippets.js";

/** @import { ApiError } from "../../api.js" */
/** @import { Layout } from "./layouts.js" */
/** @import { Status } from "./pages.js" */

/**
 * @typedef {object} ListStatus
 * @property {number} total
 * @property {Status | null} progress null until the first answer
 * @property {number} unseen how many items have arrived above those in sight
 * @property {ApiError | null} error
 */

const PAGES_SEARCHED = 6;

/**
 * @template Item
 * @param {Layout<Item>} layout
 * @param {{q: string, sort: string}} params
 * @param {(status: ListStatus) => void} report
 * @param {AbortSignal} signal
 */
export function rolloutList(layout, params, report, signal) {
  const pages = new Pages(layout, params, signal);
  const list = virtualList({ label: `List of ${layout.noun}s`, rowHeight: layout.rowHeight, row });
  const snippets = missingSnippets(params.q, () => draw(), signal);
  let openKey = state().rollout;
  /** Where the open rollout was last seen. Its page may since have been dropped. */
  let openIndex = /** @type {number | null} */ (null);
  let [unseen, filling, wasComplete] = [0, false, false];
  /** @type {ApiError | null} */
  let error = null;
  /** Moves wait their turn, so that quick presses of a key each count once. */
  let moving = Promise.resolve();

  /** @param {Item} item */
  const holdsOpen = (item) => layout.rowsOf(item).some(({ key }) => key === openKey);
  /** @param {Item} item */
  const matchesIn = (item) => layout.rowsOf(item).filter(({ match }) => match !== false);
  const tell = () => report({ total: pages.total, progress: pages.status, unseen, error });

  /** @param {number} index */
  function row(index) {
    const item = pages.at(index);
    if (item) return layout.draw(item, openKey, snippets.of);
    if (!pages.isLoaded(index)) queueMicrotask(fillGaps);
    return h("div.row-waiting");
  }

  /** One request at a time, so that dragging the scrollbar asks only for where it ends up. */
  async function fillGaps() {
    if (filling) return;
    filling = true;
    try {
      for (let gap; (gap = nextGap()) !== undefined; draw()) await pages.load(gap);
    } catch {
      // The header reports a lost server, and its return refreshes the list.
    }
    filling = false;
  }

  function nextGap() {
    const near = [list.first(), list.last(), list.last() + 4, list.first() - 4];
    return near.find((index) => index >= 0 && index < pages.total && !pages.isLoaded(index));
  }

  function openPlace() {
    const index = pages.find(holdsOpen);
    const item = index === null ? undefined : pages.at(index);
    return item && index !== null ? { index, ...layout.opened(item, openKey ?? "") } : null;
  }

  function draw(moved = 0) {
    const place = openPlace();
    openIndex = place?.index ?? (openIndex === null ? null : openIndex + moved);
    list.setCount(pages.total, moved, place);
    const item = place && pages.at(place.index);
    if (item && layout.name !== "table") snippets.fetchFor(matchesIn(item));
  }

  /** Open the first rollout if none is open; else bring the open one into sight. */
  async function showOpen() {
    if (!openKey) {
      const first = await pages.load(0);
      const lead = first && (matchesIn(first)[0] ?? layout.rowsOf(first)[0]);
      if (lead && !openKey && !signal.aborted) go(opening(lead), { replace: true });
      return;
    }
    if (!openPlace()) await locate();
    draw();
    const place = openPlace();
    if (place) list.reveal(place.index, place.from, place.to);
  }

  /** Load the page that holds the open rollout, if it is where it was, or can be counted to. */
  async function locate() {
    if (openIndex !== null) await pages.load(openIndex);
    if (openPlace()) return;
    const start = await countBefore(layout, params, openKey ?? "", signal);
    for (let page = 0; start !== null && page < PAGES_SEARCHED && !openPlace(); page++) {
      await pages.load(Math.min(start + page * layout.pageSize, pages.total - 1));
    }
  }

  /**
   * @param {number} by
   * @param {boolean} byItem skip the rest of the open group
   */
  async function neighbour(by, byItem) {
    if (!openPlace()) await locate();
    const index = openPlace()?.index;
    const item = index === undefined ? undefined : pages.at(index);
    if (item && !byItem) {
      const rows = by > 0 ? layout.rowsOf(item) : layout.rowsOf(item).toReversed();
      const later = rows.slice(rows.findIndex(({ key }) => key === openKey) + 1);
      const next = later.find(({ match }) => match !== false);
      if (next) return next;
    }
    // If the open rollout has just left the list, the next one has moved up into its place.
    const vacated = openIndex === null ? list.first() : openIndex + Math.min(by, 0);
    const beside = await pages.load(index === undefined ? vacated : index + by);
    return beside && (matchesIn(beside).at(by > 0 || byItem ? 0 : -1) ?? layout.rowsOf(beside)[0]);
  }

  keepFresh(signal, async () => {
    const isFirst = !pages.status;
    try {
      // While the first results still arrive, someone at the top wants to stay at the top.
      const anchored = wasComplete || list.element.scrollTop > 0;
      const moved = await pages.refresh(list.first(), list.last(), anchored);
      if (signal.aborted) return true;
      error = null;
      if (moved !== null) draw(moved);
      if (wasComplete) unseen = Math.max(0, unseen + (moved ?? 0));
      tell();
      // A linked rollout may be among the last results, and the one opened first may have been
      // pushed down by runs that were indexed later. So it is sought again once all are in.
      const mayBeLost = openIndex === null || params.sort === DEFAULT_SORT;
      const isMissing = !anchored && mayBeLost && pages.status?.complete;
      if (!openKey || isFirst || isMissing) await showOpen();
      wasComplete ||= Boolean(pages.status?.complete) && pages.total > 0;
    } catch (caught) {
      const refusal = /** @type {ApiError} */ (caught);
      if (signal.aborted || (pages.status && !refusal.status)) return true;
      error = refusal;
      tell();
      return true;
    }
    return Boolean(pages.status?.complete);
  });
  onState(({ rollout }) => {
    if (rollout === openKey) return;
    [openKey, openIndex] = [rollout, null];
    if (pages.status) showOpen().catch(() => {});
  }, signal);
  onNotes(() => draw(), signal);
  list.element.addEventListener("scroll", () => {
    if (unseen <= list.first()) return;
    unseen = list.first();
    tell();
  });

  return {
    element: list.element,
    toTop: () => list.reveal(0),
    /**
     * Open the next or previous match.
     * @param {number} by 1 or -1
     * @param {boolean} byItem
     */
    move(by, byItem) {
      moving = moving.then(async () => {
        const next = await neighbour(by, byItem).catch(() => undefined);
        if (next && !signal.aborted) go(opening(next));
      });
    },
  };
}

/**
 * How many items sort strictly before a rollout. Null if it is not listed.
 * @template Item
 * @param {Layout<Item>} layout
 * @param {{q: string, sort: string}} params
 * @param {string} key
 * @param {AbortSignal} signal
 * @returns {Promise<number | null>}
 */
async function countBefore({ route, countable }, { q, sort }, key, signal) {
  const [row] = (await get("rollouts", { q: term("key", key), limit: 1 }, signal)).rollouts;
  if (!row) return null;
  const field = sort.replace(/^-/, "");
  if (!countable.includes(field)) return 0;
  const ahead = `${field}${sort.startsWith("-") ? ">" : "<"}${row[field]}`;
  const before = row[field] === null ? `-${term(field, null)}` : ahead;
  return (await get(route, { q: and(q, before), limit: 1 }, signal)).total;
}
