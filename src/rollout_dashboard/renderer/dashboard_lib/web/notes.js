/** The run's stars, tags and notes, kept in step with the server. */

import { follow, post } from "./api.js";

/** @import { Note } from "./types.js" */
/** @typedef {{starred?: boolean, text?: string, add_tags?: string[], remove_tags?: string[]}} Edit */

const events = new EventTarget();
/** @type {Map<string, Note>} */
let notes = new Map();
/** Saves go one at a time, so that quick edits arrive in order. */
let saving = Promise.resolve();

/** Load the notes, and again whenever they change, in this tab or another. */
export function watchNotes() {
  /** @param {{notes: Note[]}} answer */
  const show = (answer) => {
    notes = new Map(answer.notes.map((note) => [note.key, note]));
    events.dispatchEvent(new Event("change"));
  };
  follow("notes", () => ({}), show, { signal: new AbortController().signal });
}

export function allNotes() {
  return [...notes.values()].filter((note) => note.starred || note.tags.length || note.text);
}

/** @param {string} key */
export function noteFor(key) {
  return notes.get(key);
}

/**
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function onNotes(listener, signal) {
  events.addEventListener("change", listener, { signal });
}

/**
 * Nothing shows as saved until the server has it. Rejects with the reason if it could not be saved.
 * @param {string} key
 * @param {Edit} edit
 */
export function saveNote(key, edit) {
  const saved = saving.then(async () => {
    notes.set(key, await post("notes", { key, ...edit }));
    events.dispatchEvent(new Event("change"));
  });
  saving = saved.catch(() => {});
  return saved;
}
