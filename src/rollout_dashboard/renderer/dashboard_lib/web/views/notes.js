/** The Notes view: every starred, tagged or annotated rollout, and the notes that lost theirs. */

import { address, can, follow, run } from "../api.js";
import { fill, h, refill, useStyles } from "../dom.js";
import { plural } from "../format.js";
import { allNotes, onNotes, saveNote } from "../notes.js";
import {
  badge,
  button,
  empty,
  failure,
  filterBox,
  link,
  notice,
  passes,
  problemNotice,
  scoreChip,
} from "../parts.js";
import { term } from "../query.js";
import { isHidden, runOfSource, shownOnly, sourceName } from "../runs.js";
import { onState, state, toRollout, toRollouts } from "../state.js";
import { table } from "../table.js";

/** @import { Edit } from "../notes.js" */
/** @import { Column } from "../table.js" */
/** @import { Note, Problem } from "../types.js" */

await useStyles("notes");

const ANNOTATED = "is:starred OR is:noted OR tag:*";
const DETACHED = "The rollout was rewritten or removed after this note was made";
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const FORMATS = { jsonl: "JSONL", csv: "CSV", md: "Markdown" };

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [notices, editor, about] = [h("div"), h("div"), h("span.muted")];
  const [tags, exports] = [h("div.toolbar"), h("span.note-exports")];
  const nothing = empty("No notes here", "Star, tag or annotate a rollout in the reader.");
  const columns = columnsOf((note) => editDetached(editor, note));
  const notes = table({ label: "Notes", rows: [], sortBy: [columns.length - 1, true], columns });

  function draw() {
    const { filter = "" } = state();
    /** @param {Note} note */
    const isOfShownRun = (note) => !isHidden(runOfSource(note.source ?? "") ?? note.run);
    const ofShownRuns = allNotes().filter(isOfShownRun);
    const shown = ofShownRuns.filter((note) =>
      passes([note.excerpt, note.text, ...note.tags].join(" "), filter),
    );
    notes.update(shown);
    notes.hidden = !shown.length;
    nothing.hidden = shown.length > 0;
    refill(tags, collections(ofShownRuns));
    refill(exports, can.export && shown.length > 0 && exportLinks(shown.length, filter));
  }

  /** @param {{file: string, problems: Problem[]}} answer */
  function show({ file, problems }) {
    fill(about, `Kept in ${(run().runs?.length ?? 1) > 1 ? "each run’s " : ""}${file}`);
    fill(notices, problems.map(problemNotice));
  }

  const toolbar = h(
    "div.toolbar",
    filterBox("Filter notes", signal),
    about,
    h("span.spacer"),
    exports,
  );
  fill(root, h("div.centred.notes", notices, toolbar, tags, editor, notes, nothing));
  onNotes(draw, signal);
  onState(draw, signal);
  follow("notes", () => ({}), show, { signal });
}

/**
 * @param {(note: Note) => void} edit
 * @returns {Column<Note>[]}
 */
function columnsOf(edit) {
  const { has, sources } = run();
  /** @type {(Column<Note> | false)[]} */
  const columns = [
    { title: "Rollout", cell: excerpt, sort: (note) => Number(!note.starred) },
    { title: "Note", cell: (note) => remark(note, edit), sort: (n) => n.text || n.tags[0] },
    sources.length > 1 && {
      title: "Source",
      cell: (note) => note.source && sourceName(note.source),
      sort: (n) => n.source,
    },
    has.steps && { title: "Step", cell: (n) => n.step, sort: (n) => n.step, numeric: true },
    has.scores && {
      title: "Score",
      cell: (note) => !note.detached && scoreChip(note.score),
      sort: (note) => note.score,
      numeric: true,
    },
    { title: "Edited", cell: edited, sort: (note) => note.updated, numeric: true },
  ];
  return columns.filter((column) => column !== false);
}

/**
 * @param {number} shown
 * @param {string} filter
 */
function exportLinks(shown, filter) {
  return [
    h("span.muted", `Export ${plural(shown, "note")}`),
    Object.entries(FORMATS).map(([format, title]) =>
      h(
        "a",
        { href: address("export", { notes: "1", q: shownOnly(), filter, format }), download: true },
        title,
      ),
    ),
  ];
}

/**
 * Links to the starred rollouts, and to those with each tag.
 * @param {Note[]} notes
 */
function collections(notes) {
  const present = notes.filter((note) => !note.detached);
  const starred = present.filter((note) => note.starred).length;
  const uses = present.flatMap((note) => note.tags).sort();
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
  const listed = can.customQueries ? ANNOTATED : "";
  return h(
    "div.note-rollout",
    h("span.note-star", starred && { role: "img", "aria-label": "Starred" }, starred && "★"),
    detached
      ? [h("span.two-lines.muted", text || key), badge("detached", "warn", DETACHED)]
      : link(toRollout(key, null, listed), h("span.two-lines", text || key)),
  );
}

/**
 * A detached note has no reader to be edited in, so it is edited here.
 * @param {Note} note
 * @param {(note: Note) => void} edit
 */
function remark(note, edit) {
  const { text, tags, detached } = note;
  return [
    text && h("p.note-text", text),
    tags.map((tag) => [detached ? badge(tag) : tagLink(tag), " "]),
    detached && can.saveNotes && button("Edit", () => edit(note), { class: "note-edit" }),
  ];
}

/**
 * @param {HTMLElement} place
 * @param {Note} note
 */
function editDetached(place, note) {
  const text = h("textarea", { rows: 3, "aria-label": "Note" }, note.text);
  const tags = h("input", { "aria-label": "Tags", placeholder: "Tags, with commas between" });
  const star = h("input", { type: "checkbox", checked: note.starred });
  const errors = h("div");
  const tagsAsGiven = (tags.value = note.tags.join(", "));

  /** @param {Edit} edit */
  const save = (edit) =>
    saveNote({ id: note.id }, edit).then(
      () => fill(place),
      (error) => fill(errors, failure(error)),
    );

  function saveChanges() {
    const typed = tags.value.split(",").map((tag) => tag.trim());
    const wanted = tags.value === tagsAsGiven ? note.tags : typed;
    const dropped = note.tags.filter((tag) => !wanted.includes(tag));
    save({ text: text.value, starred: star.checked, add_tags: wanted, remove_tags: dropped });
  }

  const remove = () => save({ text: "", starred: false, remove_tags: note.tags });
  const form = h(
    "div.note-form",
    { role: "group", "aria-label": "Edit a detached note" },
    h("p", "This note’s rollout is gone. It began: ", h("q", note.excerpt)),
    text,
    h(
      "div.toolbar",
      [tags, h("label", star, " Starred"), h("span.spacer")],
      button("Delete note", remove),
      button("Cancel", () => fill(place)),
      button("Save", saveChanges),
    ),
    errors,
  );
  fill(place, notice("info", form));
  text.focus();
}

/** @param {Note} note */
function edited({ updated }) {
  const time = Date.parse(updated);
  return h("span.muted", Number.isNaN(time) ? updated : WHEN.format(time));
}
