/** What a correction would do to the texts of other sources, said before it is saved. */

import { h } from "../../dom.js";
import { count, plural } from "../../format.js";
import { notice } from "../../parts.js";
import { checkbox } from "./controls.js";

/** @import { Ask, Preview } from "./types.js" */

const NAMES_SHOWN = 2;

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function overlapNotices(preview, ask) {
  const { included, overlapping, unchanged, keeps_included: keeps } = preview;
  const stop = checkbox(`Stop reading ${plural(included.length, "included source")}`, !keeps, () =>
    ask({ keeps_included: !keeps }),
  );
  return [
    included.length > 0 &&
      notice(
        keeps ? "warn" : "info",
        h(
          "div.toolbar.reading-originals",
          h(
            "span",
            "This includes every text of ",
            named(included),
            keeps ? ", so they would count twice." : ".",
          ),
          stop,
        ),
      ),
    overlapping.length > 0 &&
      notice("warn", "This shares texts with ", named(overlapping), ", so they would count twice."),
    unchanged.length > 0 &&
      notice(
        "info",
        `The change skips ${plural(unchanged.length, "ticked source")}, struck out above, so that no text or score is lost or counted twice.`,
      ),
  ];
}

/** @param {string[]} names */
function named(names) {
  const more = names.length - NAMES_SHOWN;
  const shown = h("b", { title: names.join("\n") }, names.slice(0, NAMES_SHOWN).join(", "));
  return [shown, more > 0 && ` and ${count(more)} more`];
}
