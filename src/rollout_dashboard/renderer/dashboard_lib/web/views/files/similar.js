/** One script writes a file for each model or task, and all need the same correction. */

import { h } from "../../dom.js";
import { plural } from "../../format.js";
import { checkbox } from "./controls.js";

/** @import { Child } from "../../dom.js" */
/** @import { Ask, Preview } from "./types.js" */

const GROUPS = [
  ["sources", "similar source"],
  ["texts", "other text"],
  ["unread", "similar file"],
];
const REMARKS = /** @type {Record<string, string>} */ ({
  texts: " of the same files",
  unread: ", not read yet",
});

/**
 * The groups that have a member. First is the one that is read, or unread, as this is.
 * @param {Preview} preview
 */
function groupsOf({ like, saved }) {
  return (saved ? GROUPS : [...GROUPS].reverse())
    .map(([group, noun]) => ({ group, noun, members: like.filter((one) => one.group === group) }))
    .filter(({ members }) => members.length);
}

/**
 * Ticks the likeliest group, after which each member can be chosen.
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function similarSwitch(preview, ask) {
  const [first] = groupsOf(preview);
  if (!first) return null;
  const { also, like } = preview;
  const chosen = also.length ? like.filter(({ id }) => also.includes(id)) : first.members;
  const noun = chosen.every(({ group }) => group === first.group) ? first.noun : "other";
  const toggle = () => ask({ also: also.length ? [] : chosen.map(({ id }) => id) });
  return checkbox(`Also for ${plural(chosen.length, noun)}`, also.length > 0, toggle);
}

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function similarLists(preview, ask) {
  const { also, unchanged } = preview;
  const box = (/** @type {Child} */ label, /** @type {string[]} */ ids) => {
    const checked = ids.every((id) => also.includes(id));
    const rest = also.filter((id) => !ids.includes(id));
    return checkbox(label, checked, () => ask({ also: checked ? rest : [...rest, ...ids] }));
  };
  if (!also.length) return null;
  return groupsOf(preview).map(({ group, noun, members }) => {
    const all = members.map(({ id }) => id);
    return h(
      "div.reading-group",
      h("b.toolbar", box(plural(members.length, noun) + (REMARKS[group] ?? ""), all)),
      h(
        "div.toolbar",
        members.map(({ id, name }) =>
          box(unchanged.includes(id) ? h("s.muted", name) : name, [id]),
        ),
      ),
    );
  });
}
