/** "How this was read": a record beside the rollout made from it, corrected by choosing. */

import { post } from "../../api.js";
import { fill, h, refill, useStyles } from "../../dom.js";
import { count, number, plural, valueText } from "../../format.js";
import {
  badge,
  button,
  copy,
  empty,
  failure,
  link,
  notice,
  scoreChip,
  segmented,
  select,
  toast,
} from "../../parts.js";
import { go } from "../../state.js";
import { logRows } from "./log_lines.js";
import { fieldRows } from "./record.js";

/** @import { Ask, Made, Preview } from "./types.js" */

await useStyles("reading");

const NO_CHOICES = { scope: "", other_texts: [] };
const NAMES_SHOWN = 20;
const HAND_EDITED =
  "run.json was edited by hand. Saving changes only what you chose here, and keeps a copy of the file.";
const SPEAKERS = /** @type {Record<string, string>} */ ({ assistant: "Model", user: "Prompt" });

/**
 * @param {HTMLElement} root
 * @param {{source?: string, file?: string}} target a source, or a file that is not read yet
 * @param {AbortSignal} signal
 */
export function mountPanel(root, target, signal) {
  const [head, choices, alerts] = [h("header.toolbar"), h("div.toolbar"), h("div")];
  const [leftHead, rightHead] = [h("header.toolbar"), h("header.toolbar")];
  const left = h("div.reading-scroll");
  const right = h("div.reading-scroll", { tabindex: 0, role: "group", "aria-label": "Preview" });
  const sides = h(
    "div.reading-sides",
    h("section", leftHead, left),
    h("section", rightHead, right),
  );
  /** @type {Preview | undefined} */
  let shown;
  let side = "";
  let asked = 0;
  let isChanged = false;

  /** @param {Parameters<Ask>[0]} changes */
  async function ask(changes) {
    const turn = ++asked;
    try {
      const kept = shown && { ...choicesIn(shown), at: shown.at };
      const answer = await post("reading", { ...target, ...kept, ...changes });
      if (turn !== asked || signal.aborted) return;
      shown = /** @type {Preview} */ (answer);
      isChanged =
        !isSame(shown.reading, shown.saved) || Boolean(shown.scope || shown.other_texts[0]);
      side = shown.log ? side || (shown.fields.length && shown.saved ? "fields" : "log") : "";
      draw(shown);
      if (changes.line !== undefined && !changes.mark && !changes.label) left.scrollTop = 0;
    } catch (error) {
      if (turn !== asked) return;
      if (shown) draw(shown);
      fill(alerts, failure(error));
    }
  }

  /**
   * @param {Preview} preview
   * @param {"save" | "remove"} action
   */
  async function save(preview, action) {
    try {
      const request = { ...target, ...choicesIn(preview), saved: preview.saved, action };
      const { source, backup, unfit } = await post("reading", request);
      const remarks = [
        action === "remove" && "“Read it anyway” puts it back",
        unfit > 0 && `It does not fit ${count(unfit)} of the others, which stay as they were`,
        backup && `Your version is kept as ${backup}`,
      ];
      toast(["Saved to run.json", ...remarks].filter(Boolean).join(". "));
      if (source === target.source) ask({ reading: null, ...NO_CHOICES });
      else go({ view: "files", source, file: null });
    } catch (error) {
      fill(alerts, failure(error));
    }
  }

  /** @param {Preview} preview */
  function draw(preview) {
    const { reading, saved, obstacle, log } = preview;
    const canSave = Boolean(reading.format) && preview.tally.rollouts > 0;
    const isDoubted = preview.doubts.length > 0;
    const label = isChanged || !isDoubted ? "Save to run.json" : "Confirm this reading";
    const entry = JSON.stringify(preview.entry, null, 2);
    refill(
      head,
      [back(), h("h2", "How this was read"), fileMenus(preview, ask)],
      [h("span.spacer"), isChanged && saved && badge("not saved", "warn")],
      !obstacle && allSwitch(preview, ask),
      isChanged && saved && button("Undo", () => ask({ reading: saved, ...NO_CHOICES })),
      saved &&
        !obstacle &&
        !isChanged &&
        button(preview.to_all ? "Stop reading these" : "Stop reading this", () =>
          save(preview, "remove"),
        ),
      obstacle
        ? button("Copy this source", () => copy(entry, "Source"), { disabled: !canSave })
        : button(label, () => save(preview, "save"), {
            class: "reading-save",
            disabled: !canSave || !(isChanged || isDoubted),
          }),
    );
    fill(
      alerts,
      isDoubted &&
        !isChanged &&
        notice("warn", h("b", "Unsure. "), preview.doubts.map(valueText).join(" ")),
      obstacle && isChanged && notice("info", obstacle, " You can copy this source into it."),
      !obstacle && isChanged && preview.is_hand_edited && notice("info", HAND_EDITED),
    );
    refill(choices, alternatives(preview, ask));
    const show = (/** @type {string} */ chosen) => {
      side = chosen;
      draw(preview);
    };
    const sideNames = [
      ["fields", "Fields"],
      ["log", "Log lines"],
    ];
    refill(leftHead, log ? segmented("Show", sideNames, side, show) : h("h3", "Record"), [
      recordsMenu(preview, ask),
      h("span.spacer"),
      pager(preview, ask),
    ]);
    const scrolled = left.scrollTop;
    refill(left, log && side === "log" ? logRows(log, reading, ask) : fieldRows(preview, ask));
    left.scrollTop = scrolled;
    fill(rightHead, h("h3", "Rollout"), h("span.spacer"), tally(preview));
    fill(right, outcome(preview));
    sides.hidden = false;
  }

  sides.hidden = true;
  fill(head, back());
  fill(root, h("div.reading-panel", head, alerts, choices, sides));
  ask({});
}

/**
 * What the user has chosen so far, as a request says it.
 * @param {Preview} preview
 */
function choicesIn({ reading, file, scope, other_texts: otherTexts, to_all: toAll }) {
  return { reading, sample: file, scope, other_texts: otherTexts, to_all: toAll };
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

/**
 * One script writes a file for each model or task, and all need the same correction.
 * @param {Preview} preview
 * @param {Ask} ask
 */
function allSwitch({ like, to_all: checked, saved }, ask) {
  const box = h("input", { type: "checkbox", checked, onchange: () => ask({ to_all: !checked }) });
  const others = plural(like.length, saved ? "similar source" : "similar file");
  const title = like.slice(0, NAMES_SHOWN).join("\n") + (like.length > NAMES_SHOWN ? "\n…" : "");
  return like.length > 0 && h("label", { title }, box, `Also for ${others}`);
}

function back() {
  return link({ view: "files", source: null, file: null }, "← Files");
}

/**
 * Equal but for the order of keys.
 * @param {unknown} a
 * @param {unknown} b
 */
function isSame(a, b) {
  const sorted = (/** @type {string} */ _, /** @type {unknown} */ value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
function alternatives({ alternatives: others, saved, reading }, ask) {
  const unsaved = others.filter((other) => !isSame(other.reading, saved));
  if (!unsaved.length) return null;
  return [
    h("span.muted", "Try instead:"),
    unsaved.map(({ label, reading: other }) =>
      button(label, () => ask({ reading: other }), {
        class: "reading-choice",
        "aria-pressed": isSame(other, reading),
      }),
    ),
  ];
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
      const fields = textLog?.separator ? {} : { content_completion: "text" };
      ask({ reading: { text_log: textLog, fields }, at: 0, other_texts: [] });
    };
    const options = labels.map((label) => [label, label]);
    return select("One sample is", options, own?.label ?? "As marked", split);
  }
  if (isText && !reading.text_log) {
    return button("Read as plain text", () => ask({ reading: { text_log: {} }, at: 0 }));
  }
  if (!lists.length) return null;
  const options = [["", "The whole file"], ...lists.map(({ path, label }) => [path, label])];
  const choose = (/** @type {string} */ records) => ask({ reading: { records }, at: 0 });
  return select("One record is", options, reading.records ?? "", choose);
}

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
function pager({ at, records }, ask) {
  const step = (/** @type {string} */ sign, /** @type {string} */ name, /** @type {number} */ to) =>
    button(sign, () => ask({ at: to }), {
      ...{ class: "quiet", "aria-label": `${name} record` },
      disabled: to < 0 || to >= records,
    });
  const place = h("span.muted.num", `${at + 1} of the first ${count(records)}`);
  return records > 1 && [step("‹", "Previous", at - 1), place, step("›", "Next", at + 1)];
}

/** @param {Preview} preview */
function tally({ records, tally: { rollouts, scored, score_mean: mean, steps } }) {
  const parts = [
    `${plural(records, "record")} → ${plural(rollouts, "rollout")}`,
    mean === null ? "no scores" : `${count(scored)} scored, mean ${number(mean)}`,
    steps > 0 && plural(steps, "step"),
  ];
  return records > 0 && rollouts > 0 && h("span.muted.num", parts.filter(Boolean).join(" · "));
}

/** @param {Preview} preview */
function outcome({
  reading,
  rollouts,
  other_rollouts: others,
  from_record: made,
  tally: { problems, problem },
  log,
  fields,
}) {
  const warning =
    problem && notice("warn", `${plural(problems, "record")} could not be read: `, problem);
  if (!reading.format) {
    const marking =
      "Under Log lines, mark the line that starts a sample, and each label. Then, under";
    const hint = log ? `${marking} Fields,` : "On the left,";
    const advice = `${hint} choose “Model's text” beside the field that holds it.`;
    return [!fields.length && warning, empty("Which is the model's text?", advice)];
  }
  return [
    warning,
    !made && empty("No rollout from this record", "Try the next, or choose other fields."),
    rollouts.map(rolloutCard),
    made > rollouts.length && h("p.muted", `And ${count(made - rollouts.length)} more from it.`),
    others.map(({ source, rollout }) => [
      h("p.muted", "Saved as a source of its own, ", h("b", source), ", where it can get a score:"),
      rolloutCard(rollout),
    ]),
  ];
}

/** @param {Made} rollout */
function rolloutCard({ id, step, score, reference, messages, more_messages: more }) {
  const fact = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    value !== null && h("span.ellipsis", h("span.muted", name), " ", valueText(value));
  return h(
    "article.reading-rollout",
    h("header.toolbar", score === null ? h("span.muted", "No score") : scoreChip(score), [
      fact("step", step),
      fact("name", id),
      fact("reference", reference),
    ]),
    messages.map(({ role, content, reasoning }) =>
      h(
        "div.reading-message",
        { "data-role": role },
        h("b", SPEAKERS[role] ?? role),
        reasoning && h("p.muted", reasoning),
        h("p", content),
      ),
    ),
    more > 0 && h("p.muted", `And ${plural(more, "more turn")}.`),
  );
}
