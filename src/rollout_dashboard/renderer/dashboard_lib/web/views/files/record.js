/** The panel's left side for a record: its fields, each with a menu of roles, and its joins. */

import { h } from "../../dom.js";
import { valueText } from "../../format.js";
import { button, empty, select } from "../../parts.js";
import { assigned, pathsOf, roleOf, rolesFor, titleOf } from "./roles.js";

/** @import { Ask, Join, Preview, Reading } from "./types.js" */

const SWITCHES = [
  ["group_by_prompt", "group", "Group by prompt"],
  ["step_from_path", "step", "Step from the file's name"],
];

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function fieldRows(preview, ask) {
  const { fields, reading, log } = preview;
  if (!fields.length) {
    if (log) return empty("No samples yet", "Under Log lines, mark the line that starts one.");
    return empty("No fields to assign", "This format is read as a whole, by a reader of its own.");
  }
  const rows = fields.map((field) => {
    const [name, role] = [field.words.join(" › "), roleOf(preview, field.path)];
    const assign = (/** @type {string} */ chosen) => ask(assigned(preview, field, chosen));
    return h(
      "div.reading-row",
      { class: role && "assigned" },
      h("div", h("b", name), h("div.reading-value", field.value)),
      select(`Use ${name} as`, rolesFor(preview, field), role, assign),
    );
  });
  const shown = new Set(fields.map(({ path }) => path));
  const others = Object.entries(reading.fields ?? {}).filter(
    ([, spec]) => spec && spec !== true && !pathsOf(spec).some((path) => shown.has(path)),
  );
  return [
    rows,
    others.map(([role, spec]) => otherRole(reading, role, spec, ask)),
    joinRows(preview, ask),
    reading.where && filterRow(reading, ask),
    h("div.toolbar.reading-switches", switches(reading, ask), onceSwitch(reading, ask)),
  ];
}

/**
 * Each joined file with how it is matched, and a menu of the files that could be joined.
 * @param {Preview} preview
 * @param {Ask} ask
 */
function joinRows({ reading, joins: ways, joinable, is_general: isGeneral }, ask) {
  const joins = [reading.join ?? []].flat();
  const spelled = (/** @type {Join} */ join) => `by ${join.on ?? ""} ${join.equals ?? ""}`;
  const rows = joins.map((join, place) => {
    const file = join.file ?? join.beside;
    const own = ways[place].some((way) => spelled(way.join) === spelled(join));
    const all = own
      ? ways[place]
      : [{ label: `By ${[join.on ?? "folder"].flat().join(", ")}`, join }, ...ways[place]];
    const choose = (/** @type {string} */ chosen) => {
      const way = all.filter((one) => spelled(one.join) === chosen).map((one) => one.join);
      const join = [...joins.slice(0, place), ...way, ...joins.slice(place + 1)];
      const kept = Object.entries(reading.fields ?? {}).filter(
        ([, spec]) => join.length || !pathsOf(spec).some((path) => path.startsWith("$joined")),
      );
      ask({ reading: { ...reading, join, fields: Object.fromEntries(kept) } });
    };
    const options = [...all.map((way) => [spelled(way.join), way.label]), ["", "Do not use it"]];
    return h(
      "div.reading-row",
      h("div.reading-value", "Other file: ", h("code", file)),
      select(`Match ${file}`, options, spelled(join), choose),
    );
  });
  const unjoined = joinable.filter((file) => !joins.some((join) => join.file === file));
  const options = [["", "Choose a file"], ...unjoined.map((file) => [file, file])];
  const add = h(
    "div.reading-row",
    h("div.reading-value", "Are the prompts or scores in another file?"),
    select("Add fields from", options, "", (file) => ask({ join_file: file })),
  );
  return [rows, isGeneral && unjoined.length > 0 && add];
}

/**
 * @param {Reading} reading
 * @param {Ask} ask
 */
function onceSwitch(reading, ask) {
  const checked = Boolean(reading.unique);
  const onchange = () => ask({ reading: { ...reading, unique: checked ? undefined : "$digest" } });
  return h("label", h("input", { type: "checkbox", checked, onchange }), "Count repeats once");
}

/**
 * A role whose field is not in this record.
 * @param {Reading} reading
 * @param {string} role
 * @param {unknown} spec
 * @param {Ask} ask
 */
function otherRole(reading, role, spec, ask) {
  const fields = { ...reading.fields, [role]: undefined };
  return h(
    "div.reading-row",
    h("div", h("b", titleOf(role)), h("div.reading-value", "From ", h("code", valueText(spec)))),
    button("Remove", () => ask({ reading: { ...reading, fields } })),
  );
}

/**
 * @param {Reading} reading
 * @param {Ask} ask
 */
function filterRow(reading, ask) {
  const tests = Object.entries(reading.where ?? {}).map(([name, wanted]) => {
    const { not } = Object(wanted);
    if (not === null) return `${name} is present`;
    return not === undefined
      ? `${name} is ${valueText(wanted)}`
      : `${name} is not ${valueText(not)}`;
  });
  return h(
    "div.reading-row",
    h("div.reading-value", `Only records where ${tests.join(" and ")}`),
    button("Keep all", () => ask({ reading: { ...reading, where: undefined } })),
  );
}

/**
 * @param {Reading} reading
 * @param {Ask} ask
 */
function switches(reading, ask) {
  return SWITCHES.map(([name, rival, title]) => {
    const checked = Boolean(reading.fields?.[name]);
    const fields = { ...reading.fields, [name]: !checked || undefined };
    const changed = { ...reading, fields: checked ? fields : { ...fields, [rival]: undefined } };
    const onchange = () => ask({ reading: changed });
    return h("label", h("input", { type: "checkbox", checked, onchange }), title);
  });
}
