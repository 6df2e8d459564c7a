/** Under a conversation: which field says who speaks, and the role of each speaker. */

import { h } from "../../dom.js";
import { select } from "../../parts.js";
import { textOf } from "./roles.js";

/** @import { Ask, Field, Preview } from "./types.js" */

const ROLES = [
  ["", "Automatic"],
  ["assistant", "Model"],
  ["user", "User"],
  ["system", "System"],
  ["tool", "Tool"],
];

/**
 * @param {Preview} preview
 * @param {Field} field
 * @param {Ask} ask
 */
export function speakerMenus({ reading }, { path, speakers = [] }, ask) {
  const { speaker, roles = {} } = textOf(reading) ?? {};
  const shown = speakers.find(({ field }) => field === speaker) ?? speakers[0];
  if (!shown) return null;
  const key = reading.fields?.content_completion ? "content_completion" : "content";
  const choose = (/** @type {string} */ field, /** @type {Record<string, string>} */ all) => {
    const given = Object.fromEntries(Object.entries(all).filter(([, role]) => role));
    const spec = { path, speaker: field, roles: given };
    ask({ reading: { ...reading, fields: { ...reading.fields, [key]: spec } } });
  };
  const fields = speakers.map(({ field }) => [field, field]);
  const title = "The speaker is in";
  const menus = shown.names.map((name) => {
    const current = Object.hasOwn(roles, name) ? roles[name] : "";
    const menu = select(`The role of ${name}`, ROLES, current, (role) =>
      choose(shown.field, { ...roles, [name]: role }),
    );
    return h("label", h("span.muted", name), menu);
  });
  return h(
    "div.toolbar.reading-detail",
    fields.length > 1 &&
      h(
        "label",
        h("span.muted", title),
        select(title, fields, shown.field, (field) => choose(field, {})),
      ),
    menus,
  );
}
