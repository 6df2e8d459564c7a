/** The Rewards view: whether the reward is sound. */

import { follow } from "../api.js";
import { lineChart, seriesColor } from "../chart.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { count, number, percent, plural } from "../format.js";
import {
  badge,
  empty,
  failure,
  link,
  partial,
  scoreChip,
  section,
  sentence,
  stat,
} from "../parts.js";
import { runColor, runName, runOfQuery, severalRuns, splitRunLabel } from "../runs.js";
import { go, onState, state, toRollout, toRollouts } from "../state.js";
import { table } from "../table.js";
import { isRunByRun, runSwitch, scopeSwitch, shownScope } from "./analyses/scope.js";
import { withheldFindings } from "./analyses/withheld.js";

/** @import { Progress } from "../types.js" */
/** @typedef {{text: string, query: string, run?: string | null}} Statement */
/** @typedef {Statement & {sort: string | null, wins: boolean, for: number, of: number}} Win */

/**
 * @typedef {Record<"key" | "answer", string>
 *   & {reference: string | null, step: number | null, score: number, rewards: Record<string, number>}} Example
 * @typedef {{rollouts: number, unchecked?: number, query: string, component: {name: string, value?: number} | null, examples: Example[]}} Fault
 * @typedef {Record<"name" | "column" | "state" | "query", string> & Record<"share" | "mean", number>
 *   & Record<"weight" | "varies_in", number | null> & {run: string | null}} Component
 * @typedef {{source: string, is_all: boolean, unit: string, compared: number, is_sample: boolean}} Scope
 * @typedef {Progress & Record<keyof FAULTS, Fault | null> & Record<"findings" | "rules", Statement[]>
 *   & {components: Component[], wins: Win[], scopes: Scope[], findings_withheld?: number}} Audit
 */

const FAULTS = {
  right_unrewarded: "right but unrewarded",
  wrong_rewarded: "wrong but rewarded",
  inconsistent: "same answer, different score",
};
const FAULT_NAMES = /** @type {(keyof FAULTS)[]} */ (Object.keys(FAULTS));
const [MOST_FINDINGS, MOST_OF_SEVERAL_RUNS] = [6, 10];

await Promise.all([useStyles("analyses"), useStyles("rewards")]);

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [status, lead, faults, parts, wins] = Array.from({ length: 5 }, () => h("div"));
  root.classList.add("audit");
  fill(
    root,
    h("div.toolbar", runSwitch(signal, isRunByRun), scopeSwitch(signal), status),
    lead,
    faults,
    h("div.audit-pair", parts, wins),
  );
  fill(lead, empty("Reading the run…", "The audit needs every rollout."));
  /** @type {Audit | undefined} */
  let audit;
  let curves = new AbortController();

  function draw() {
    const found = audit;
    if (!found) return;
    refillIfChanged(lead, [found.findings, found.scopes], () => findings(found));
    const graded = FAULT_NAMES.map((name) => found[name]);
    refillIfChanged(faults, [graded, state().fault], () => graderSection(found));
    refillIfChanged(wins, [found.wins, found.rules, found.scopes], () => [
      winsSection(found),
      found.rules.length > 0 &&
        section(
          "Hard rules",
          "Counted over every rollout.",
          h("ul.card.rules", found.rules.map(statement)),
        ),
    ]);
    refillIfChanged(parts, found.components, () => {
      curves.abort();
      curves = new AbortController();
      return componentSection(found.components, AbortSignal.any([signal, curves.signal]));
    });
  }

  /** @param {Audit} latest */
  function show(latest) {
    // While a live run is measured again, the last audit stays on the screen.
    if (latest.complete || latest.scopes.length) audit = latest;
    fill(status, partial(latest));
    draw();
  }
  follow("audit", () => ({ q: shownScope() }), show, {
    signal,
    fail: (error) => fill(lead, failure(error)),
  });
  onState(draw, signal);
}

/** @param {Audit} audit */
function findings({ findings: found, scopes, findings_withheld: withheld }) {
  const most = severalRuns() ? MOST_OF_SEVERAL_RUNS : MOST_FINDINGS;
  const partly = scopes.filter(({ is_all }) => !is_all).map(({ source }) => source);
  return h(
    "section.card.audit-findings",
    h("h2", "Is the reward sound?"),
    found.length
      ? h("ol", found.slice(0, most).map(statement))
      : !withheld && h("p.muted", "Nothing stands out."),
    found.length > most &&
      h(
        "details",
        h("summary", `${count(found.length - most)} more`),
        h("ol", { start: most + 1 }, found.slice(most).map(statement)),
      ),
    withheldFindings(withheld),
    partly.length > 0 && h("p.muted", `Components, winners and rules are of ${partly.join(", ")}.`),
  );
}

/** @param {Statement} said words between backticks are the model's, and are set as code */
function statement({ text: whole, query }) {
  const [whose, text] = splitRunLabel(whole);
  const anchor = link(toRollouts(query, { layout: "list" }), "Read them");
  return h("li", whose, sentence(text), " ", anchor);
}

/** @param {Audit} audit */
function graderSection(audit) {
  const known = FAULT_NAMES.filter((name) => audit[name]);
  if (!known.length) return null;
  const chosen =
    known.find((name) => name === state().fault) ?? known.find((name) => audit[name]?.rollouts);
  const tabs = FAULT_NAMES.map((name) => {
    const fault = audit[name];
    const element = fault
      ? stat(FAULTS[name], count(fault.rollouts), { fault: name })
      : stat(`${FAULTS[name]}: no reference to check against`, "–");
    if (name === chosen) element.setAttribute("aria-current", "true");
    return element;
  });
  const unchecked = audit.wrong_rewarded?.unchecked ?? 0;
  const fault = chosen && audit[chosen];
  return section(
    "Answers and their scores",
    [
      "An answer is checked only where the comparison leaves no doubt.",
      unchecked > 0 && ` ${plural(unchecked, "rewarded rollout")} could not be checked.`,
    ],
    h("div.stats", tabs),
    fault && fault.rollouts > 0 && exampleTable(fault),
  );
}

/** @param {Fault} fault */
function exampleTable({ examples, component, query, rollouts }) {
  const names = [...new Set(examples.flatMap(({ rewards }) => Object.keys(rewards)))];
  const blamed = component?.name.split(" and ") ?? [];
  /** @type {import("../table.js").Column<Example>[]} */
  const columns = [
    {
      title: "Answer",
      cell: ({ key, answer }) => link(toRollout(key, null, query), h("code", answer)),
    },
    { title: "Reference", cell: ({ reference }) => h("code", reference ?? "–") },
    { title: "Score", cell: ({ score }) => scoreChip(score) },
    ...names.map((name) => ({
      title: name,
      numeric: true,
      /** @param {Example} example */
      cell: ({ rewards }) =>
        blamed.includes(name) && (component?.value ?? rewards[name]) === rewards[name]
          ? badge(number(rewards[name]), "warn", "The component responsible")
          : number(rewards[name]),
    })),
  ];
  if (examples.some(({ step }) => step !== null)) {
    columns.push({ title: "Step", numeric: true, cell: ({ step }) => number(step) });
  }
  return h(
    "div.audit-examples",
    table({ label: "Examples", columns, rows: examples, pageSize: 6 }),
    link(toRollouts(query, { layout: "list" }), `List ${plural(rollouts, "rollout")}`),
  );
}

/**
 * @param {Component[]} components
 * @param {AbortSignal} signal
 */
function componentSection(components, signal) {
  if (!components.length) return null;
  const hasGroups = components.some(({ varies_in }) => varies_in !== null);
  const hint = hasGroups
    ? "Only differences among siblings make a gradient. The share is of their variance."
    : "This run has no groups, so the share is of the variance over all rollouts.";
  const cards = components.map((part, at) => {
    const color = severalRuns() ? runColor(part.run ?? runOfQuery(part.query)) : seriesColor(at);
    const facts = [
      `mean ${number(Number(part.mean.toPrecision(3)))}`,
      part.weight !== null && part.weight !== 1 && `weight ${number(part.weight)}`,
      part.varies_in !== null && `varies in ${percent(part.varies_in)} of groups`,
    ];
    return h(
      "div.card.component",
      h(
        "header",
        h("h3.ellipsis", part.run && [runName(part.run), ": "], part.name),
        part.state && badge(part.state, "warn"),
        h("span.spacer"),
        meter(part.share, part.run),
        h("b.num", percent(part.share)),
      ),
      h("p.muted", facts.filter(Boolean).join(" · ")),
      part.state !== "constant" && curve(part, color, signal),
    );
  });
  return section("What drives the gradient", hint, cards);
}

/**
 * @param {Component} part
 * @param {string} color
 * @param {AbortSignal} signal
 */
function curve({ name, column, query }, color, signal) {
  const chart = lineChart({ label: name, series: [], height: 90 });
  chart.hidden = true;
  /** @param {{series: {points: (Record<"step" | "mean" | "low" | "high", number> & {interval: number[] | null})[]}[]}} answer */
  const show = ({ series: [first] }) => {
    const points = first?.points ?? [];
    const line = {
      name,
      color,
      x: points.map(({ step }) => step),
      y: points.map(({ mean }) => mean),
    };
    chart.hidden = points.length < 2;
    chart.update({
      label: name,
      height: 90,
      series: [{ ...line, intervals: points.map(({ interval }) => interval) }],
      onSelect: (low, high) => {
        const [from, to] = [low, high].map(
          (x) => points.find(({ step }) => step >= x) ?? points[0],
        );
        go(toRollouts(`${query} step:${from.low}..${to.high}`.trim(), { sort: column }));
      },
    });
  };
  follow("curve", () => ({ q: query, of: column }), show, { signal });
  return chart;
}

/** @param {Audit} audit */
function winsSection({ wins, scopes }) {
  const compared = scopes.reduce((sum, one) => sum + one.compared, 0);
  if (!compared) return null;
  const isPairs = scopes[0].unit === "pair";
  const sampled = scopes.some(({ is_sample }) => is_sample) ? "a sample of " : "";
  const among = isPairs
    ? plural(compared, "pair")
    : `${plural(compared, "group")} whose scores differ`;
  const rows = wins.map((win) =>
    h(
      "li",
      link(
        toRollouts(win.query, { layout: "list", sort: win.sort }),
        win.run && [runName(win.run), ": "],
        win.text,
      ),
      meter(win.for / win.of, win.run),
    ),
  );
  return section(
    isPairs ? "What is chosen over what is rejected" : "What wins within a group",
    `Over every column and phrase, in ${sampled}${among}.`,
    h(
      "div.card",
      rows.length ? h("ul.wins", rows) : h("p.muted", "Nothing wins more often than chance."),
    ),
  );
}

/**
 * @param {number} share
 * @param {string | null | undefined} run
 */
function meter(share, run) {
  const style = { "--share": `${100 * share}%`, "--accent": runColor(run) };
  return h("span.share-bar", { "aria-hidden": true, style });
}
