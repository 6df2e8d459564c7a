/** Findings: the sentences on the left, and the evidence for the chosen one on the right. */

import { follow } from "../../api.js";
import { legend, lineChart, sparkline } from "../../chart.js";
import { fill, h, refillIfChanged } from "../../dom.js";
import { count, percent, plural, rounded } from "../../format.js";
import { empty, failure, link, partial, sentence } from "../../parts.js";
import { and, stepTerm } from "../../query.js";
import { isHidden, runColor, runName, severalRuns, splitRunLabel } from "../../runs.js";
import { go, onState, state, toRollouts } from "../../state.js";
import { withheldFindings } from "../analyses/withheld.js";
import { example } from "./detail.js";

/** @import { Series } from "../../chart.js" */
/** @import { Finding, Findings, Point } from "./types.js" */

const FEWEST_GROUPS = 6;
const KINDS = { rise: "Rise", fall: "Fall", episode: "Episode", alarm: "Alarm" };

/**
 * Names a finding in the address. Its place in the list may change while a run is live.
 * @param {Finding} finding
 */
function findingName({ query, from_step }) {
  return `${from_step} ${query}`;
}

/**
 * @param {HTMLElement} root
 * @param {() => {q: string} | null} params null while another comparison is shown
 * @param {AbortSignal} signal
 * @returns {(by: number) => void} chooses a neighbouring finding
 */
export function mountFindings(root, params, signal) {
  const [list, pane] = [h("div.sentences"), h("div.card.finding", { hidden: true })];
  const [head, caption, body] = [h("header"), h("div.muted.caption"), h("div.evidence")];
  const chart = lineChart({ label: "Over steps", series: [] });
  fill(pane, head, caption, chart, body);
  fill(root, list, pane);
  /** @type {Findings} */
  let ofAllRuns = { findings: [], searched: [], complete: false, progress: 0 };
  let answer = ofAllRuns;
  const chosen = () =>
    answer.findings.find((one) => findingName(one) === state().finding) ?? answer.findings.at(0);

  function draw() {
    answer = {
      ...ofAllRuns,
      findings: ofAllRuns.findings.filter(({ run }) => !isHidden(run)),
      searched: ofAllRuns.searched.filter(({ run }) => !isHidden(run)),
    };
    const finding = chosen();
    refillIfChanged(list, [answer, finding?.text], () => sentences(answer, finding));
    pane.hidden = !finding;
    if (!finding) return;
    const series = curves(finding);
    refillIfChanged(head, finding, () => heading(finding));
    refillIfChanged(caption, finding, () => [
      h("span", `${finding.is_share ? "Share" : "Mean"} by step, with 95% intervals`),
      series.length > 1 && legend(series),
    ]);
    refillIfChanged(body, finding, () => evidence(finding));
    const [first, last] = [series[0].spans?.[0][0], series[0].spans?.at(-1)?.[1]];
    const isThroughout = finding.from_step === first && finding.to_step === last;
    chart.update({
      label: finding.text,
      height: 170,
      format: finding.is_share ? percent : rounded,
      zero: true,
      series,
      selection: isThroughout ? null : [finding.from_step, finding.to_step],
      onSelect: (low, high) => go(reading(and(finding.query, stepTerm(low, high)))),
    });
  }

  /** @param {Findings} latest */
  function show(latest) {
    ofAllRuns = latest;
    draw();
  }
  follow("findings", params, show, {
    signal,
    fail(error) {
      show({ findings: [], searched: [], complete: true, progress: 1 });
      refillIfChanged(list, error.message, () => failure(error));
    },
  });
  onState(draw, signal);
  return (by) => {
    const current = chosen();
    const next = current && answer.findings[answer.findings.indexOf(current) + by];
    if (!next) return;
    go({ finding: findingName(next) }, { replace: true });
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  };
}

/** @param {string} query */
function reading(query) {
  return toRollouts(query, { layout: "list" });
}

/**
 * @param {Findings} answer
 * @param {Finding | undefined} chosen
 */
function sentences(answer, chosen) {
  const withheld = withheldFindings(answer.findings_withheld);
  if (!answer.findings.length) {
    if (withheld) return withheld;
    if (!answer.complete) return empty("Looking for findings…", partial(answer));
    const isSmall =
      answer.searched.length && answer.searched.every(({ groups }) => groups < FEWEST_GROUPS);
    const reason = isSmall ? "Too few groups to test. " : "Nothing changed beyond chance. ";
    return empty("No findings", reason, searched(answer));
  }
  const rows = answer.findings.map((finding) => {
    const points = finding.column === "batch reward" ? finding.batch_curve : finding.curve;
    const means = points.map(({ mean }) => mean);
    const [whose, text] = splitRunLabel(finding.text);
    const look = {
      label: KINDS[finding.kind],
      width: 72,
      height: 26,
      color: runColor(finding.run),
    };
    const row = link(
      { finding: findingName(finding) },
      h("span.sentence", whose, sentence(text)),
      h("span.shape", sparkline(means, look)),
    );
    if (finding === chosen) row.setAttribute("aria-current", "true");
    return h("li", row);
  });
  const note = answer.complete ? searched(answer) : ["More may follow. ", partial(answer)];
  return [h("ol", { "aria-label": "Findings" }, rows), withheld, h("p.method.muted", note)];
}

/** @param {Findings} answer */
function searched({ searched: runs }) {
  if (!runs.length) return "These rollouts have no steps to compare.";
  /** @param {"rollouts" | "sampled" | "groups" | "phrases" | "other_sources"} name */
  const total = (name) => runs.reduce((sum, one) => sum + one[name], 0);
  const columns = Math.max(...runs.map((one) => one.columns));
  const sample = total("sampled") < total("rollouts");
  return [
    `Searched ${plural(columns, "column")} and ${plural(total("phrases"), "phrase")} in `,
    sample && `a seeded sample of ${count(total("sampled"))} of `,
    `${plural(total("rollouts"), "rollout")}. Each of ${plural(total("groups"), "group")} counts`,
    " once, and the tests correct for all that was tried.",
    total("other_sources") > 0 &&
      ` Only the largest source was searched, not ${plural(total("other_sources"), "other source")}: choose one to see its findings.`,
  ];
}

/** @param {Finding} finding */
function heading({ kind, from_step, to_step, query_within, run: name }) {
  const steps = from_step === to_step ? `step ${from_step}` : `steps ${from_step}–${to_step}`;
  const of = severalRuns() && h("span.muted", " in ", runName(name));
  return [
    h("h2", `${KINDS[kind]}, ${steps}`, of),
    link(reading(query_within), "Read the rollouts"),
  ];
}

/**
 * @param {Finding} finding
 * @returns {Series[]}
 */
function curves({ curve, batch_curve, column, run }) {
  /** @param {Point[]} points */
  const pooled = (points) => ({
    color: runColor(run),
    x: points.map(({ low, high }) => (low + high) / 2),
    y: points.map(({ mean }) => mean),
    spans: points.map(({ low, high }) => /** @type {[number, number]} */ ([low, high])),
  });
  const own = {
    ...pooled(curve),
    name: batch_curve.length ? "logged text" : column,
    intervals: curve.map(({ interval }) => interval),
    detail: (/** @type {number} */ at) =>
      column === "evaluation score" ? "from the metrics" : plural(curve[at].rollouts, "rollout"),
  };
  const batch = { ...pooled(batch_curve), name: "whole batch", dashed: true };
  return [own, batch].filter(({ x }) => x.length);
}

/** @param {Finding} finding */
function evidence({ query, query_within, payoff, related, examples }) {
  const against =
    payoff &&
    `${rounded(payoff.difference)} (${payoff.interval.map(rounded).join(" to ")}) against siblings` +
      ` without it, in ${plural(payoff.groups, "group")}`;
  const others = related.map((other) => h("div", link(reading(other.query), sentence(other.text))));
  return [
    h(
      "dl",
      [h("dt", "Query"), h("dd", link(reading(query), h("code", query)))],
      against && [h("dt", "Score"), h("dd", against)],
      others.length > 0 && [h("dt", "Related"), h("dd.related", others.slice(0, 3))],
    ),
    examples.map((row) => example(row, query_within)),
  ];
}
