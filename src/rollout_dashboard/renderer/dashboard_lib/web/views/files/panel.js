/** "How this was read": a record beside the rollout made from it, corrected by choosing. */

import { post } from "../../api.js";
import { fill, h, refill, useStyles } from "../../dom.js";
import { count, plural, valueText } from "../../format.js";
import {
  badge,
  button,
  copy,
  failure,
  link,
  notice,
  segmented,
  select,
  toast,
} from "../../parts.js";
import { go } from "../../state.js";
import { alternativeButtons } from "./alternatives.js";
import { isSame } from "./controls.js";
import { switches } from "./filters.js";
import { UNSPLIT, logRows } from "./log_lines.js";
import { originalsNotice } from "./originals.js";
import { outcome, tally } from "./outcome.js";
import { overlapNotices } from "./overlaps.js";
import { fieldRows } from "./record.js";
import { rolesOf, textOf } from "./roles.js";
import { similarLists, similarSwitch } from "./similar.js";

/** @import { Ask, Preview } from "./types.js" */

await useStyles("reading");

const NO_CHOICES = {
  scope: "",
  other_texts: [],
  other_fields: {},
  is_second: false,
  keeps_included: false,
};
/** In a list of more fields, those with a role come first, and a box finds the others. */
const FEW_FIELDS = 8;
const NAMES_LISTED = 3;
const SIDES = [
  ["fields", "Fields"],
  ["log", "Log lines"],
];
const HAND_EDITED =
  "run.json was edited by hand. Saving changes only what you chose here, and keeps a copy of the file.";
const SECOND = "This will be a new source. The first reading of these files stays as it is.";

/**
 * @param {HTMLElement} root
 * @param {{source?: string, file?: string}} target a source, or a file that is not read yet
 * @param {AbortSignal} signal
 */
export function mountPanel(root, target, signal) {
  const [head, choices, alerts] = [h("header.toolbar"), h("div.toolbar"), h("div")];
  const rightHead = h("header.toolbar");
  const [left, foot] = [h("div.reading-scroll"), h("footer.toolbar")];
  const similar = h("div.reading-similar");
  const finder = h("input", {
    ...{ type: "search", placeholder: "Find a field", "aria-label": "Find a field" },
    oninput: () => shown && drawLeft(shown),
  });
  const [menus, places] = [h("span.toolbar"), h("span.toolbar")];
  const right = h("div.reading-scroll", { tabindex: 0, role: "group", "aria-label": "Preview" });
  const sides = h(
    "div.reading-sides",
    h("section", h("header.toolbar", menus, finder, h("span.spacer"), places), left),
    h("section", rightHead, right),
  );
  /** @type {Preview | undefined} */
  let shown;
  let side = "";
  let asked = 0;
  let isChanged = false;
  /** @type {Set<string> | undefined} Fixed while a side is open, so that no row jumps. */
  let leading;
  let answered = Promise.resolve();

  /** @param {Parameters<Ask>[0]} changes */
  function ask(changes) {
    answered = askAndDraw(changes);
    return answered;
  }

  /** @param {Parameters<Ask>[0]} changes */
  async function askAndDraw(changes) {
    const turn = ++asked;
    try {
      const kept = shown && { ...choicesIn(shown), at: shown.at };
      const answer = await post("reading", { ...target, ...kept, ...changes });
      if (turn !== asked || signal.aborted) return;
      const wasLog = !shown || shown.log;
      const list = shown?.reading.records;
      shown = /** @type {Preview} */ (answer);
      const isOtherList = shown.reading.records !== list;
      if (isOtherList) [leading, finder.value] = [undefined, ""];
      isChanged =
        !isSame(shown.reading, shown.saved) || Boolean(shown.scope || shown.other_texts[0]);
      if (changes.is_second || !wasLog) side = "log";
      side = shown.log ? side || (shown.fields.length && shown.saved ? "fields" : "log") : "";
      draw(shown);
      if (changes.scroll || isOtherList) left.scrollTop = 0;
      left.querySelector(".reading-choices")?.scrollIntoView({ block: "nearest" });
    } catch (error) {
      if (turn !== asked) return;
      if (shown) draw(shown);
      fill(alerts, failure(error));
    }
  }

  /** @param {"save" | "remove"} action */
  async function save(action) {
    await answered; // a choice that was made a moment ago is not drawn yet
    const preview = shown;
    if (!preview) return;
    try {
      const request = { ...target, ...choicesIn(preview), saved: preview.saved, action };
      const { source, backup, unfit_names: unfit, replaced } = await post("reading", request);
      const remarks = [
        action === "remove" && "“Read it anyway” puts it back",
        preview.stop.length > 0 && "The original is no longer read",
        replaced > 0 && `It takes the place of ${plural(replaced, "other source")}`,
        unfit?.length > 0 && `Left unchanged, since it does not fit there: ${someOf(unfit)}`,
        backup && `Your version is kept as ${backup}`,
      ];
      toast(["Saved to run.json", ...remarks].filter(Boolean).join(". "));
      if (source === target.source) ask({ reading: null, also: [], ...NO_CHOICES });
      else go({ view: "files", source, file: null });
    } catch (error) {
      fill(alerts, failure(error));
    }
  }

  /** @param {Preview} preview */
  function draw(preview) {
    const { reading, saved, obstacle, is_second: isSecond } = preview;
    const canSave = Boolean(reading.format) && preview.tally.rollouts > 0;
    const isDoubted = preview.doubts.length > 0;
    const label = isChanged || !isDoubted ? "Save to run.json" : "Confirm this reading";
    const entry = JSON.stringify(preview.entry, null, 2);
    refill(
      head,
      [back(), h("h2", "How this was read"), fileMenus(preview, ask)],
      [h("span.spacer"), isChanged && saved && badge("not saved", "warn")],
      !obstacle && similarSwitch(preview, ask),
      isChanged &&
        (saved || isSecond) &&
        button("Undo", () => ask({ reading: null, ...NO_CHOICES })),
      saved &&
        !obstacle &&
        !isChanged &&
        button(preview.also.length ? "Stop reading these" : "Stop reading this", () =>
          save("remove"),
        ),
      obstacle
        ? button("Copy this source", () => copy(entry, "Source"), { disabled: !canSave })
        : button(label, () => save("save"), {
            class: "reading-save",
            disabled: !canSave || !(isChanged || isDoubted),
          }),
    );
    refill(
      alerts,
      originalsNotice(preview, ask),
      overlapNotices(preview, ask),
      isDoubted &&
        !isChanged &&
        notice("warn", h("b", "Unsure. "), preview.doubts.map(valueText).join(" ")),
      isSecond && notice("info", SECOND),
      obstacle && isChanged && notice("info", obstacle, " You can copy this source into it."),
      !obstacle && isChanged && preview.is_hand_edited && notice("info", HAND_EDITED),
    );
    const scrolled = similar.scrollTop;
    refill(similar, similarLists(preview, ask));
    similar.scrollTop = scrolled;
    refill(choices, alternativeButtons(preview, ask), saved && !isChanged && secondReading(ask));
    drawLeft(preview);
    refill(foot, preview.fields.length > 0 && switches(preview, ask));
    fill(rightHead, h("h3", "Rollout"), h("span.spacer"), tally(preview));
    fill(right, outcome(preview, ask));
    sides.hidden = false;
  }

  /** @param {Preview} preview */
  function drawLeft(preview) {
    const { log, fields, reading } = preview;
    const show = (/** @type {string} */ chosen) => {
      [side, leading, left.scrollTop] = [chosen, undefined, 0];
      drawLeft(preview);
    };
    const title = log ? segmented("Show", SIDES, side, show) : h("h3", "Record");
    refill(menus, title, recordsMenu(preview, ask));
    refill(places, pager(preview, ask));
    const isLog = log && side === "log";
    const isLong = !isLog && fields.length > FEW_FIELDS;
    const withRole = fields.filter((field) => isLong && rolesOf(preview, field).length);
    leading ??= new Set(withRole.map(({ path }) => path));
    finder.hidden = !isLong;
    const view = { sought: isLong ? finder.value : "", leading };
    const scrolled = left.scrollTop;
    const focused = left.querySelector("select:focus")?.ariaLabel;
    refill(left, isLog ? logRows(log, reading, ask) : fieldRows(preview, view, ask));
    // A mark adds controls above its line, so a menu is found again by its name and not its place.
    const again = [...left.querySelectorAll("select")].find((menu) => menu.ariaLabel === focused);
    again?.focus({ preventScroll: true });
    left.scrollTop = scrolled;
  }

  sides.hidden = true;
  fill(head, back());
  fill(root, h("div.reading-panel", head, similar, alerts, choices, sides, foot));
  ask({});
}

/**
 * What the user has chosen so far, as a request says it.
 * @param {Preview} preview
 */
function choicesIn(preview) {
  const { reading, file, scope, also, stop, together, keeps_included: keeps } = preview;
  const { other_texts: texts, other_fields: fields, is_second: isSecond } = preview;
  const others = { other_texts: texts, other_fields: fields, is_second: isSecond };
  return { reading, sample: file, scope, also, stop, together, keeps_included: keeps, ...others };
}

/** @param {string[]} names */
function someOf(names) {
  const more = names.length > NAMES_LISTED ? ` and ${count(names.length - NAMES_LISTED)} more` : "";
  return names.slice(0, NAMES_LISTED).join(", ") + more;
}

/** @param {Ask} ask */
function secondReading(ask) {
  const begin = () => ask({ reading: null, is_second: true, also: [] });
  const title = "For a file that holds two kinds of sample";
  return button("Add a second reading", begin, { class: "reading-link reading-second", title });
}

/**
 * Which of a source's files is shown, and which are read.
 * @param {Preview} preview
 * @param {Ask} ask
 */
function fileMenus({ file, files, file_count: total, scope }, ask) {
  if (total < 2) return h("code.muted.ellipsis", file);
  const scopes = [
    ["", `Read all ${count(total)} files`],
    ["only", "Read only this file"],
    ["others", "Read all but this file"],
  ];
  const names = files.map((name) => [name, name]);
  return [
    select("File shown", names, file, (sample) => ask({ sample, at: 0 })),
    select("Files read", scopes, scope, (chosen) => ask({ scope: chosen })),
  ];
}

function back() {
  return link({ view: "files", source: null, file: null }, "← Files");
}

/**
 * What counts as one record: a list's items in a document, or a log's samples.
 * @param {Preview} preview
 * @param {Ask} ask
 */
function recordsMenu({ lists, reading, log, is_text: isText }, ask) {
  if (log) {
    const own = log.splits.find((split) => isSame(split.text_log, reading.text_log));
    const labels = [...(own ? [] : ["As marked"]), ...log.splits.map((split) => split.label)];
    const split = (/** @type {string} */ chosen) => {
      const { text_log: textLog } = log.splits.find(({ label }) => label === chosen) ?? {};
      const steps = reading.fields?.step_from_path ? { step_from_path: true } : {};
      const fields = textLog?.separator ? steps : { content_completion: "text", ...steps };
      ask({ reading: { text_log: textLog, fields }, at: 0, other_texts: [] });
    };
    const options = labels.map((label) => [label, label]);
    return select("One sample is", options, own?.label ?? "As marked", split);
  }
  if (isText && !reading.text_log) {
    const label = textOf(reading) === "$" ? "Split into samples" : "Read as plain text";
    return button(label, () => ask({ reading: UNSPLIT, at: 0, other_texts: [] }));
  }
  if (!lists.length) return null;
  const options = lists.map(({ path, label }) => [path, label]);
  if (lists.every(({ path }) => path)) options.unshift(["", "The whole file"]);
  const choose = (/** @type {string} */ records) => ask({ records, at: 0, other_texts: [] });
  return select("One record is", options, reading.records ?? "", choose);
}

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
function pager({ at, records, is_whole_file: isWhole }, ask) {
  const step = (/** @type {string} */ sign, /** @type {string} */ name, /** @type {number} */ to) =>
    button(sign, () => ask({ at: to }), {
      ...{ class: "quiet", "aria-label": `${name} record` },
      disabled: to < 0 || to >= records,
    });
  const place = h("span.muted.num", `${at + 1} of ${isWhole ? "" : "the first "}${count(records)}`);
  return records > 1 && [step("‹", "Previous", at - 1), place, step("›", "Next", at + 1)];
}
