/** The Notes view: every starred, tagged or annotated rollout. */

import { address, can, follow } from "../api.js";
import { fill, h, refill, useStyles } from "../dom.js";
import { plural } from "../format.js";
import { allNotes, onNotes } from "../notes.js";
import { badge, empty, filterBox, link, passes, problemNotice } from "../parts.js";
import { term } from "../query.js";
import { onState, state, toRollout, toRollouts } from "../state.js";
import { table } from "../table.js";

/** @import { Note, Problem } from "../types.js" */

await useStyles("context");

const ANNOTATED = "is:starred OR is:noted OR tag:*";
const DETACHED = "The rollout was rewritten or removed after this note was made";
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [notices, about, tags] = [h("div"), h("span.muted"), h("div.toolbar")];
  const nothing = empty("No notes here", "Star, tag or annotate a rollout in the reader.");
  const notes = table({
    label: "Notes",
    rows: /** @type {Note[]} */ ([]),
    sortBy: [2, true],
    columns: [
      { title: "Rollout", cell: excerpt, sort: (note) => Number(!note.starred) },
      { title: "Note", cell: remark, sort: (note) => note.text || note.tags[0] },
      { title: "Edited", cell: edited, sort: (note) => note.updated, numeric: true },
    ],
  });

  function draw() {
    const shown = allNotes().filter((note) =>
      passes([note.excerpt, note.text, ...note.tags].join(" "), state().filter),
    );
    notes.update(shown);
    notes.hidden = !shown.length;
    nothing.hidden = shown.length > 0;
    refill(tags, collections(allNotes()));
  }

  /** @param {{file: string, problems: Problem[]}} answer */
  function show({ file, problems }) {
    fill(about, `Kept in ${file}`);
    fill(notices, problems.map(problemNotice));
  }

  const toolbar = h(
    "div.toolbar",
    [filterBox("Filter notes", signal), about, h("span.spacer")],
    can.export && [h("span.muted", "Export"), exportLinks()],
  );
  fill(root, h("div.centred.notes", notices, toolbar, tags, notes, nothing));
  onNotes(draw, signal);
  onState(draw, signal);
  follow("notes", () => ({}), show, { signal });
}

function exportLinks() {
  return Object.entries({ jsonl: "JSONL", csv: "CSV", md: "Markdown" }).map(([format, title]) =>
    h("a", { href: address("export", { q: ANNOTATED, format }), download: true }, title),
  );
}

/**
 * Links to the starred rollouts, and to those with each tag.
 * @param {Note[]} notes
 */
function collections(notes) {
  const starred = notes.filter((note) => note.starred).length;
  const uses = notes.flatMap((note) => note.tags).sort();
  return [
    starred > 0 && link(toRollouts("is:starred"), plural(starred, "star")),
    [...new Set(uses)].map((tag) => tagLink(tag, uses.lastIndexOf(tag) - uses.indexOf(tag) + 1)),
  ];
}

/**
 * @param {string} tag
 * @param {number} [uses]
 */
function tagLink(tag, uses) {
  return link(toRollouts(term("tag", tag)), badge(uses ? `${tag} · ${uses}` : tag, "accent"));
}

/** @param {Note} note */
function excerpt({ key, excerpt: text, starred, detached }) {
  return h(
    "div.note-rollout",
    h("span.note-star", starred && { role: "img", "aria-label": "Starred" }, starred && "★"),
    link(toRollout(key, null, detached || !can.customQueries ? "" : ANNOTATED), text || key),
    detached && badge("detached", "warn", DETACHED),
  );
}

/** @param {Note} note */
function remark({ text, tags }) {
  return [text && h("p.note-text", text), tags.map((tag) => [tagLink(tag), " "])];
}

/** @param {Note} note */
function edited({ updated }) {
  const time = Date.parse(updated);
  return h("span.muted", Number.isNaN(time) ? updated : WHEN.format(time));
}
