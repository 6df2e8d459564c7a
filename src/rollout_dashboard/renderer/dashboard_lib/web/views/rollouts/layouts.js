/** The two ways to list rollouts, by group and flat: what each asks for, and how it is drawn. */

import { run } from "../../api.js";
import { h } from "../../dom.js";
import { count, isPromptHash, plural, score, signed } from "../../format.js";
import { noteFor } from "../../notes.js";
import { badge, flagBadges, link, scoreChip, scoreSquare, snippetText } from "../../parts.js";
import { and, fieldValue, without } from "../../query.js";
import { runDot, runOfSource, severalRuns } from "../../runs.js";
import { go, state, toRollouts } from "../../state.js";
import { tooltip } from "../../tooltip.js";

/** @import { Child } from "../../dom.js" */
/** @import { State } from "../../state.js" */
/** @import { Group, Row, Run } from "../../types.js" */

/**
 * @template Item
 * @typedef {object} Layout
 * @property {string} name the value of `layout` in the fragment
 * @property {string} route
 * @property {string} [items] the key of the answer that holds them, if it is not the route's name
 * @property {Record<string, string>} [params] asked for beside the query and the order
 * @property {(list: HTMLElement) => HTMLElement} [frame] puts the list under a heading
 * @property {string} noun
 * @property {number} pageSize
 * @property {number} rowHeight
 * @property {[string, string, (keyof Run["has"])?][]} sorts a key, its title, and the data it needs
 * @property {string[]} countable sort fields by which a query can count the items before a rollout
 * @property {(item: Item) => string} idOf
 * @property {(item: Item) => (Row & {match?: boolean})[]} rowsOf
 * @property {(item: Item, key: string) => {extra: number, from: number, to: number}} opened
 *   how much taller the item is with that rollout open, and where in it the rollout is
 * @property {(item: Item, key: string | undefined, withSnippet: (row: Row) => Row) => HTMLElement} draw
 */

export const DEFAULT_SORT = "-step";

/** Heights in pixels. The list places rows by arithmetic, so they cannot come from the content. */
const [ROW, GROUP, GROUP_HEAD, MEMBER, GROUP_FOOT] = [72, 72, 50, 26, 6];
const SNIPPET_LEAD = 16;

/** @type {Layout<Row>} */
const FLAT = {
  name: "list",
  route: "rollouts",
  noun: "rollout",
  pageSize: 50,
  rowHeight: ROW,
  sorts: [
    ["-step", "Newest first", "steps"],
    ["step", "Oldest first", "steps"],
    ["-score", "Highest score", "scores"],
    ["score", "Lowest score", "scores"],
    ["-advantage", "Highest advantage", "groups"],
    ["advantage", "Lowest advantage", "groups"],
    ["-chars", "Longest"],
    ["chars", "Shortest"],
    ["-turns", "Most turns"],
    ["task", "By task", "tasks"],
    ["id", "By id"],
  ],
  countable: ["step", "score", "advantage", "chars", "turns"],
  idOf: (row) => row.key,
  rowsOf: (row) => [row],
  opened: () => ({ extra: 0, from: 0, to: ROW }),
  draw: flatRow,
};

/** @type {Layout<Group>} */
const GROUPS = {
  name: "groups",
  route: "groups",
  noun: "group",
  pageSize: 20,
  rowHeight: GROUP,
  sorts: [
    ["-step", "Newest first", "steps"],
    ["step", "Oldest first", "steps"],
    ["-score", "Highest mean", "scores"],
    ["score", "Lowest mean", "scores"],
    ["-spread", "Widest spread", "scores"],
    ["spread", "Narrowest spread", "scores"],
    ["group", "By name"],
  ],
  countable: ["step"],
  idOf: (group) => group.query,
  rowsOf: (group) => group.rollouts,
  opened({ rollouts, size }, key) {
    const lines = rollouts.length + Number(size > rollouts.length);
    const above = rollouts.findIndex((row) => row.key === key) * MEMBER;
    const extra = GROUP_HEAD + lines * MEMBER + GROUP_FOOT - GROUP;
    return { extra, from: above, to: above + GROUP_HEAD + 2 * MEMBER };
  },
  draw: groupRow,
};

/**
 * Groups where the run has them, unless the fragment asks for an order that only rollouts have.
 * @param {State} now
 * @returns {Layout<any>}
 */
export function layoutFor({ layout, sort = DEFAULT_SORT }) {
  return run().has.groups && layout !== "list" && canSortGroups(sort) ? GROUPS : FLAT;
}

/** @param {string} sort */
export function canSortGroups(sort) {
  return GROUPS.sorts.some(([key]) => key === sort);
}

/**
 * The changes that open a rollout beside the present list.
 * @param {Pick<Row, "key">} row
 */
export function opening(row) {
  return { rollout: row.key, turn: null };
}

/**
 * @param {Row} row
 * @param {string | undefined} openKey
 */
function flatRow(row, openKey) {
  const sorted = state().sort?.replace("-", "");
  const figures = [
    sorted === "advantage" && `advantage ${signed(row.advantage)}`,
    sorted === "chars" && plural(row.chars, "character"),
    (sorted === "turns" || row.turns > 2) && plural(row.turns, "model turn"),
  ];
  const [step, source] = place(row);
  const isNamed = row.group !== null && !isPromptHash(row.group);
  const where = [step, row.id ?? (isNamed && groupName(row.group ?? "")), source];
  return rolloutLink(
    row,
    "rollout-row",
    openKey,
    h(
      "span.row-line",
      run().has.scores && scoreChip(row.score),
      h("span.ellipsis.muted", whose(row), joined(where)),
      marks(row),
      h("span.row-figure", figures.find(Boolean)),
    ),
    // The prompt shows only where a short answer leaves it a line.
    h("span.row-text", h("span.two-lines", snippetText(row)), h("span.ellipsis.muted", row.prompt)),
  );
}

/**
 * @param {Group} group
 * @param {string | undefined} openKey
 * @param {(row: Row) => Row} withSnippet
 */
function groupRow(group, openKey, withSnippet) {
  const { rollouts, size, matches } = group;
  const isOpen = rollouts.some((row) => row.key === openKey);
  const lead = rollouts.find((row) => row.match) ?? rollouts[0];
  // A group that is known only by its prompt's hash is told by the prompt below.
  const name = group.group === null ? "no group" : groupName(group.group);
  const isUnnamed = isPromptHash(group.group) && Boolean(group.prompt);
  const [title, ...where] = [!isUnnamed && name, ...place(group)].filter(Boolean);
  const head = link(
    opening(lead),
    h(
      "span.row-line",
      h(
        "span.ellipsis",
        whose(group),
        h("b", title ?? plural(size, "sibling")),
        h("span.muted", joined([" ", ...where])),
      ),
      !isOpen && rollouts.some((row) => noteFor(row.key)?.starred) && star(),
      matches < size && h("span.muted.num", `${count(matches)}/${count(size)}`),
      h(
        "span.row-squares",
        rollouts.map((row) => square(row, openKey)),
      ),
      run().has.scores && h("span.row-mean", { title: "Mean score" }, score(group.score_mean)),
    ),
    h("span.ellipsis.muted", group.prompt || (lead.task ? `task ${lead.task}` : "(no prompt)")),
    !isOpen && h("span.ellipsis", snippetText(lead, SNIPPET_LEAD)),
  );
  head.classList.add("group-head");
  const heights = { "--head": `${GROUP_HEAD}px`, "--member": `${MEMBER}px` };
  return h(
    "div.group-row",
    { class: isOpen && "open", style: heights },
    head,
    isOpen && [
      rollouts.map((row) => member({ ...row, ...withSnippet(row) }, openKey)),
      size > rollouts.length && rest(group),
    ],
  );
}

/**
 * @param {Row & {match: boolean}} row
 * @param {string | undefined} openKey
 */
function member(row, openKey) {
  const anchor = rolloutLink(
    row,
    "group-member",
    openKey,
    run().has.scores && scoreChip(row.score),
    h("span.ellipsis", snippetText(row, SNIPPET_LEAD)),
    marks(row),
  );
  anchor.classList.toggle("unmatched", !row.match);
  return anchor;
}

/** @param {Group} group */
function rest({ query, size }) {
  const q = and(without(state().q, "source", "step", "group"), query);
  const anchor = link(toRollouts(q, { layout: "list", sort: null }), `List all ${count(size)}`);
  anchor.classList.add("group-member", "group-rest");
  return anchor;
}

/**
 * A shortcut for the pointer. The keyboard reaches the same rollouts in the opened group.
 * @param {Row & {match: boolean}} row
 * @param {string | undefined} openKey
 */
function square(row, openKey) {
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    go(opening(row));
  };
  const kind = row.key === openKey ? "current" : row.match ? "" : "unmatched";
  return tooltip(scoreSquare(row, { class: kind, onclick }), () => [
    h("div", scoreChip(row.score), " ", flagBadges(row.flags)),
    snippetText(row),
  ]);
}

/**
 * @param {Row} row
 * @param {string} kind
 * @param {string | undefined} openKey
 * @param {...Child} children
 */
function rolloutLink(row, kind, openKey, ...children) {
  const anchor = link(opening(row), children);
  anchor.classList.add(kind);
  if (row.key === openKey) anchor.setAttribute("aria-current", "true");
  return anchor;
}

/** @param {Row} row */
function marks({ key, flags }) {
  const note = noteFor(key);
  return [
    flagBadges(flags),
    note?.tags.slice(0, 2).map((tag) => badge(tag, "accent")),
    note?.text && badge("note", "", note.text),
    note?.starred && star(),
  ];
}

function star() {
  return h("span.row-star", { role: "img", "aria-label": "Starred" }, "★");
}

/** @param {string} group */
function groupName(group) {
  return /^\d+$/.test(group) ? `group ${group}` : group;
}

/** @param {Row | Group} item a dot in its run's colour, if several are open */
function whose({ source }) {
  const name = severalRuns() && runOfSource(source);
  return name && h("span", { title: name }, runDot(name), " ");
}

/** @param {Row | Group} item its step, then its run and source where there are several */
function place({ step, source }) {
  const owner = severalRuns() && run().runs.find(({ sources }) => sources.includes(source));
  const mixed = (owner || run()).sources.length > 1 && !fieldValue(state().q, "source");
  const name = owner ? source.replace(`${owner.name}: `, "") : source;
  return [step !== null && `step ${step}`, joined([owner && owner.label, mixed && name])];
}

/** @param {unknown[]} parts */
function joined(parts) {
  return parts.filter(Boolean).join(" · ");
}
