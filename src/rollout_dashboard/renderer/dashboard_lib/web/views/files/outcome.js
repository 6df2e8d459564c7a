/** The panel's right side: the rollouts that the shown record gives, and a tally of the sample. */

import { h } from "../../dom.js";
import { count, number, plural, valueText } from "../../format.js";
import { button, empty, notice, scoreChip } from "../../parts.js";
import { skipsEmpty, withEmptyReplies } from "./filters.js";

/** @import { Ask, Made, Preview } from "./types.js" */

const SPEAKERS = /** @type {Record<string, string>} */ ({ assistant: "Model", user: "Prompt" });

/** @param {Preview} preview */
export function tally({ records, tally: { rollouts, scored, score_mean: mean, steps, repeats } }) {
  const parts = [
    `${plural(records, "record")} → ${plural(rollouts, "rollout")}`,
    repeats > 0 && plural(repeats, "repeat"),
    mean === null ? "no scores" : `${count(scored)} scored, mean ${number(mean)}`,
    steps > 0 && plural(steps, "step"),
  ];
  return records > 0 && rollouts > 0 && h("span.muted.num", parts.filter(Boolean).join(" · "));
}

/**
 * @param {Preview} preview
 * @param {Ask} ask
 */
export function outcome(preview, ask) {
  const { reading, rollouts, other_rollouts: others, from_record: made, log, fields } = preview;
  const { problems, problem } = preview.tally;
  const warning =
    problem && notice("warn", `${plural(problems, "record")} could not be read: `, problem);
  const unshown = others.filter(({ rollout }) => !rollout).length;
  if (!reading.format) {
    const marking =
      "Under Log lines, mark the line that starts a sample, and each label. Then, under";
    const hint = log ? `${marking} Fields,` : "On the left,";
    const advice = `${hint} choose “Model's text” beside the field that holds it.`;
    return [!fields.length && warning, empty("Which is the model's text?", advice)];
  }
  return [
    warning,
    blankRemark(preview, ask),
    !made && empty("No rollout from this record", "Try the next, or choose other fields."),
    rollouts.map(rolloutCard),
    made > rollouts.length && h("p.muted", `And ${count(made - rollouts.length)} more from it.`),
    others.map(
      ({ source, rollout }) =>
        rollout && [
          h("p.muted", "Saved as its own source, ", h("b", source)),
          rolloutCard(rollout),
        ],
    ),
    unshown > 0 && h("p.muted", `And ${plural(unshown, "more text")}, each saved as a source.`),
  ];
}

/**
 * Empty replies mean failed requests, or that the wrong field was taken.
 * @param {Preview} preview
 * @param {Ask} ask
 */
function blankRemark({ reading, fields, is_general: isGeneral, tally: { blank, rollouts } }, ask) {
  if (!blank) return null;
  if (blank === rollouts) {
    const hasSpeakers = fields.some(({ speakers }) => speakers?.length);
    const question = `Is it another ${hasSpeakers ? "speaker, or another " : ""}field?`;
    return notice("warn", `The model's text is empty. ${question}`);
  }
  const leaveOut = () => ask({ reading: withEmptyReplies(reading, false) });
  return notice(
    "info",
    `The model's text is empty in ${count(blank)} of ${plural(rollouts, "rollout")}. `,
    isGeneral &&
      !skipsEmpty(reading) &&
      button("Leave them out", leaveOut, { class: "reading-link" }),
  );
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
        h("p", content || (!reasoning && h("i.muted", "empty"))),
      ),
    ),
    more > 0 && h("p.muted", `And ${plural(more, "more turn")}.`),
  );
}
