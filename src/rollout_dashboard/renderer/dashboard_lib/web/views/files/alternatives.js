/** The readings under "Try instead". Those that change different roles add up. */

import { h } from "../../dom.js";
import { button } from "../../parts.js";
import { isSame } from "./controls.js";

/** @import { Ask, Preview, Reading } from "./types.js" */

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function alternativeButtons({ alternatives, saved, reading }, ask) {
  const unsaved = alternatives.filter((other) => !isSame(other.reading, saved));
  if (!unsaved.length) return null;
  return [
    h("span.muted", "Try instead:"),
    unsaved.map(({ label, reading: other }) => {
      const next = saved ? withChanges(other, saved, reading) : other;
      return button(label, () => ask({ reading: next }), {
        class: "reading-choice",
        "aria-pressed": isSame(withCompletion(next), withCompletion(reading)),
      });
    }),
  ];
}

/**
 * An alternative, with the roles that the user has changed and that it leaves as they were saved.
 * @param {Reading} alternative
 * @param {Reading} saved
 * @param {Reading} edited
 * @returns {Reading}
 */
function withChanges(alternative, saved, edited) {
  const [theirs, before, ours] = [alternative, saved, edited].map(withCompletion);
  const findsAlike = (/** @type {Reading} */ one) =>
    isSame([one.format, one.records, one.text_log], [ours.format, ours.records, ours.text_log]);
  if (isSame(edited, saved) || ![theirs, before].every(findsAlike)) return alternative;
  const fields = merged(theirs.fields ?? {}, before.fields ?? {}, ours.fields ?? {});
  return { ...merged(theirs, before, ours), fields };
}

/**
 * @param {Record<string, any>} theirs
 * @param {Record<string, any>} before
 * @param {Record<string, any>} ours
 */
function merged(theirs, before, ours) {
  const entries = Object.keys({ ...ours, ...theirs }).map((key) => [
    key,
    isSame(theirs[key], before[key]) ? ours[key] : theirs[key],
  ]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/**
 * A text with no prompt is saved as `raw_text`, whose role for it has another name.
 * @param {Reading} reading
 * @returns {Reading}
 */
function withCompletion(reading) {
  const { content, ...fields } = reading.fields ?? {};
  if (reading.format !== "raw_text" || content === "$") return reading;
  const renamed = { ...fields, content_completion: content };
  return { ...reading, format: "prompt_completion", fields: renamed };
}
