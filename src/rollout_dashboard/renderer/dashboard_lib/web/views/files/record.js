/** The panel's left side for a record: its fields, each with a menu of roles. */

import { h } from "../../dom.js";
import { count } from "../../format.js";
import { button, empty, passes, select } from "../../parts.js";
import { groupedSelect } from "./controls.js";
import { filterRow, valueBoxes } from "./filters.js";
import { joinRows } from "./joins.js";
import { assigned, cutAt, mentions, menuFor, rolesOf, textOf, titleOf } from "./roles.js";
import { speakerMenus } from "./speakers.js";

/** @import { Ask, Field, Preview } from "./types.js" */

const OWN_ROLES = [
  ["score", "score"],
  ["content_prompt", "prompt"],
];
/** Past this many other texts, a menu of every field for each makes the page slow. */
const MOST_WITH_MENUS = 24;

/**
 * @param {Preview} preview
 * @param {{sought: string, leading: Set<string>}} view words that narrow the list, and the paths
 *   that are listed first
 * @param {Ask} ask
 */
export function fieldRows(preview, { sought, leading }, ask) {
  const { fields, reading, log } = preview;
  if (!fields.length) {
    if (log) return empty("No samples yet", "Under Log lines, mark the line that starts one.");
    return empty("No fields to assign", "This format is read as a whole, by a reader of its own.");
  }
  const shown = fields
    .filter((field) => passes(nameOf(field), sought))
    .sort((a, b) => Number(leading.has(b.path)) - Number(leading.has(a.path)));
  return [
    sought && allAsTexts(preview, shown, ask),
    shown.map((field) => fieldRow(preview, field, ask)),
    !shown.length && h("p.muted", "This record has no such field. Another record may."),
    joinRows(preview, ask),
    filterRow(reading, ask),
  ];
}

/** @param {Field} field */
function nameOf({ words }) {
  return words.join(" › ");
}

/**
 * @param {Preview} preview
 * @param {Field} field
 * @param {Ask} ask
 */
function fieldRow(preview, field, ask) {
  const [role = "", ...further] = rolesOf(preview, field);
  const above = field.words.slice(0, -1).map((word) => `${word} › `);
  return h(
    "div.reading-row",
    { class: role && "assigned" },
    h(
      "div",
      [h("span.muted", above), h("b", field.words.at(-1)), viewSwitch(preview, field, ask)],
      h("div.reading-value", field.value || h("i", "empty")),
    ),
    h(
      "div.reading-role",
      groupedSelect(`Use ${nameOf(field)} as`, menuFor(preview, field), role, (chosen) =>
        ask(assigned(preview, field, chosen)),
      ),
      further.length > 0 && h("span.muted", "Also: ", further.map(titleOf).join(", ")),
    ),
    role === "cut" && cutMenu(preview, field, ask),
    role === "other_text" && ownRoleMenus(preview, field, ask),
    speakerMenus(preview, field, ask),
    valueBoxes(preview.reading, field, ask),
  );
}

/**
 * The items of a list or map are listed as one field, or each by its place or name.
 * @param {Preview} preview
 * @param {Field} field
 * @param {Ask} ask
 */
function viewSwitch({ together }, field, ask) {
  if (field.is_together == null) return null;
  const words = field.is_together ? "one by one" : "together";
  const change = () => ask({ together: { ...together, [field.path]: !field.is_together } });
  const name = `Show the items of ${nameOf(field)} ${words}`;
  return button(`Show items ${words}`, change, { class: "reading-link", "aria-label": name });
}

/**
 * @param {Preview} preview
 * @param {Field} field
 * @param {Ask} ask
 */
function cutMenu({ reading }, { path, cuts = [] }, ask) {
  const { after: text, nth = 1 } = textOf(reading);
  const isOwn = (/** @type {typeof cuts[number]} */ cut) => cut.text === text && cut.nth === nth;
  const all = cuts.some(isOwn) ? cuts : [{ label: JSON.stringify(text), text, nth }, ...cuts];
  const label = "The model's text begins after";
  const menu = select(
    label,
    all.map((cut, n) => [String(n), cut.label]),
    String(all.findIndex(isOwn)),
    (n) => ask({ reading: { ...reading, fields: { ...reading.fields, ...cutAt(path, all[+n]) } } }),
  );
  return h("div.toolbar.reading-detail", h("span.muted", label), menu);
}

/**
 * Another model's text has a score of its own, and may have a prompt of its own.
 * @param {Preview} preview
 * @param {Field} field
 * @param {Ask} ask
 */
function ownRoleMenus(preview, field, ask) {
  const { other_texts: texts, other_fields: chosen, other_rollouts: made, fields } = preview;
  const own = made[texts.indexOf(field.path)]?.fields;
  if (!own || texts.length > MOST_WITH_MENUS) return null;
  const options = [["", "None"], ...fields.map((one) => [one.path, nameOf(one)])];
  const menus = OWN_ROLES.map(([role, word]) => {
    const current = fields.find((one) => mentions(own[role], one))?.path ?? "";
    const choose = (/** @type {string} */ path) =>
      ask({ other_fields: { ...chosen, [field.path]: { ...chosen[field.path], [role]: path } } });
    const menu = select(`The ${word} of ${nameOf(field)}`, options, current, choose);
    return h("label", h("span.muted", `Its ${word}`), menu);
  });
  return h("div.toolbar.reading-detail", menus);
}

/**
 * A wide table has a column for each model. Those that a search finds are taken at once.
 * @param {Preview} preview
 * @param {Field[]} found
 * @param {Ask} ask
 */
function allAsTexts(preview, found, ask) {
  const isFree = (/** @type {Field} */ field) =>
    field.is_text && !field.path.endsWith("[]") && !rolesOf(preview, field).length;
  const paths = found.filter(isFree).map(({ path }) => path);
  if (paths.length < 2 || !preview.is_general || !textOf(preview.reading)) return null;
  const take = () => ask({ other_texts: [...preview.other_texts, ...paths] });
  return h("p", button(`Use these ${count(paths.length)} as other models' texts`, take));
}
