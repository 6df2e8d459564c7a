/** The Files view: what was read and how, and everything that was not, with the reason. */

import { can, follow, onRun, post, run } from "../api.js";
import { fill, h, refillIfChanged, useStyles } from "../dom.js";
import { count, plural, valueText } from "../format.js";
import { badge, button, copy, failure, link, notice, section } from "../parts.js";
import { term } from "../query.js";
import { isHidden, isHiddenFile, runOfSource } from "../runs.js";
import { onState, toRollouts } from "../state.js";
import { table } from "../table.js";

/** @import { Child } from "../dom.js" */
/** @import { Files, Problem } from "../types.js" */

await Promise.all([useStyles("context"), useStyles("reading")]);

const LOG_NAME = /\.(log|out|err|txt)$/; // may print samples between its metrics
const EXAMPLE = {
  run_id: "my-run",
  rollout_sources: [
    {
      name: "Training rollouts",
      glob: "rollouts/step_*.jsonl",
      format: "conversation_list",
      fields: { content: "messages", score: "reward", step: "step", group: "prompt_id", id: "id" },
    },
  ],
  metrics: { file: "metrics.jsonl", x_axis: "step" },
  config: { file: "config.yaml" },
};
const FORMAT_HINTS = [
  ["conversation_list", "content is a list of messages, each with a role"],
  ["prompt_completion", "content_prompt and content_completion are two fields"],
  ["raw_text", "content is one string"],
];

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  /** @type {string | undefined} */
  let open;
  let leaving = new AbortController();
  onState(async ({ source, file }) => {
    if (open === JSON.stringify([source, file])) return;
    open = JSON.stringify([source, file]);
    leaving.abort();
    leaving = new AbortController();
    const own = AbortSignal.any([signal, leaving.signal]);
    if (!can.raw || !(source || file)) return mountList(root, own);
    const { mountPanel } = await import("./files/panel.js");
    if (!own.aborted) mountPanel(root, { source, file }, own);
  }, signal);
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
function mountList(root, signal) {
  const body = h("div.centred.files");
  /** @type {HTMLElement[]} */
  const blocks = [];
  /** @type {Files | undefined} */
  let latest;
  /** @type {string[]} the unread files that the panel can open */
  let readable = [];

  /** Each block is redrawn alone, so that a growing source leaves the other tables as they are. */
  function draw() {
    if (!latest) return;
    const files = ofShownRuns(latest);
    const isBare = run().rollouts === 0 && run().complete;
    const charted = files.metrics_files.filter((file) => !LOG_NAME.test(file));
    const unread = readable.filter((file) => !charted.includes(file));
    /** @type {[unknown, () => Child][]} */
    const plan = [
      [[isBare, unread], () => isBare && (unread.length ? firstSteps(unread) : schema())],
      [files.sources, () => files.sources.length > 0 && sources(files)],
      [[files.problems, files.problem_count], () => problems(files.problems, files.problem_count)],
      [[files.uncovered, readable], () => uncovered(files.uncovered, readable)],
      [
        [context(files), readable],
        () =>
          listing(
            "Metrics and config",
            "",
            "Read as",
            context(files),
            readable,
            "Read it as rollouts",
          ),
      ],
      [
        [skipped(files), readable],
        () => listing("Not read", "", "Reason", skipped(files), readable),
      ],
      [files.links, () => links(files.links)],
      [
        files.root,
        () => files.root && h("p.muted", "Paths are relative to ", h("code", files.root)),
      ],
    ];
    if (!blocks.length) blocks.push(...plan.map(() => h("div")));
    if (!blocks[0].isConnected) fill(body, blocks);
    plan.forEach(([facts, children], at) => refillIfChanged(blocks[at], facts, children));
  }

  /** @param {Files} answer */
  async function show(answer) {
    const unread = (/** @type {Files=} */ one) =>
      JSON.stringify([one?.ignored, one?.uncovered, one?.metrics_files]);
    if (can.raw && unread(answer) !== unread(latest)) {
      readable = (await post("reading", { action: "list" }).catch(() => null))?.files ?? [];
    }
    latest = answer;
    draw();
  }

  fill(root, body);
  onRun(draw, signal);
  onState(draw, signal);
  follow("files", () => ({}), show, { signal, fail: (error) => fill(body, failure(error)) });
}

/**
 * @param {Files} files
 * @returns {Files}
 */
function ofShownRuns(files) {
  const isShown = (/** @type {unknown} */ path) => !isHiddenFile(path);
  const listed = files.problems.filter(({ file }) => isShown(file));
  return {
    ...files,
    sources: files.sources.filter(
      ({ name, pattern }) => !isHidden(runOfSource(name)) && isShown(pattern),
    ),
    problems: listed,
    problem_count: files.problem_count - (files.problems.length - listed.length),
    config: files.config.filter(isShown),
    metrics_files: files.metrics_files.filter(isShown),
    tfevents: files.tfevents.filter(isShown),
    uncovered: files.uncovered.filter(isShown),
    ignored: files.ignored.filter(({ path }) => isShown(path)),
    links: files.links.filter(({ path }) => isShown(path)),
  };
}

/**
 * A bare `*` stands for the files in the run's folder that are listed nowhere else.
 * @param {string} path
 */
function fileName(path) {
  return path === "*" ? "Remaining files" : h("code", path);
}

/** @param {string[]} files */
function firstSteps(files) {
  return h(
    "section.card.first-steps",
    h("h2", "No rollouts found yet"),
    h("p", "If one of these files holds what the model wrote, open it and point at the text."),
    h(
      "div.reading-files",
      files.slice(0, 12).map((file) => link({ file }, fileName(file))),
    ),
    files.length > 12 && h("p.muted", "The rest are under Not read."),
  );
}

function schema() {
  const text = JSON.stringify(EXAMPLE, null, 2);
  const hints = FORMAT_HINTS.map(([name, hint]) => [h("dt", h("code", name)), h("dd", hint)]);
  return h(
    "section.card.schema",
    h(
      "div",
      h("h2", "No rollouts found yet"),
      h(
        "p",
        ["If a file here holds what the model wrote, describe it in ", h("code", "run.json")],
        " in the run directory, after this example. This page updates when you save.",
      ),
      h("p", "Each field names a key of your records. Only the content is required."),
      h("dl.facts", hints),
      button("Copy the example", () => copy(text, "Example")),
    ),
    h("pre", text),
  );
}

/** @param {Files} files */
function sources({ sources: all }) {
  const hint = can.raw && "To correct a guess, open “How this was read”.";
  return section("Sources", hint, h("div.source-cards", all.map(sourceCard)));
}

/** @param {Files["sources"][number]} source */
function sourceCard({
  name,
  format,
  pattern,
  files,
  rollouts,
  episodes,
  copies,
  notes,
  fields,
  doubts,
}) {
  const tally = plural(rollouts, "rollout");
  const remarks = [
    (episodes ?? 0) > rollouts && `Text for ${count(rollouts)} of ${count(episodes)} episodes.`,
    copies > 0 && `${plural(copies, "record")} repeated another, and counted once.`,
    notes,
  ];
  const mapping = Object.entries(fields ?? {}).map(([role, field]) =>
    h("span", h("span.muted", role), " ", h("code", valueText(field))),
  );
  return h(
    "article.card.source",
    h(
      "header",
      [h("h3", name), badge(format), h("span.spacer"), h("span.muted.num", plural(files, "file"))],
      h("span.num", rollouts > 0 ? link(toRollouts(term("source", name)), tally) : tally),
    ),
    h("code", pattern),
    mapping.length > 0 && h("p.source-fields", mapping),
    doubts?.length ? notice("warn", h("b", "Unsure. "), doubts.map(valueText).join(" ")) : null,
    remarks.flat().map((remark) => remark && h("p.muted", valueText(remark))),
    can.raw && files > 0 && h("p", link({ source: name }, "How this was read")),
  );
}

/**
 * @param {Problem[]} listed
 * @param {number} total
 */
function problems(listed, total) {
  const rows = listed.map(({ file, line, reason, waiting }) => [
    line === null ? file : `${file}:${line}`,
    waiting ? `Still being written. ${reason}` : reason,
  ]);
  const some =
    total > listed.length ? `The first ${count(listed.length)} of ${count(total)}. ` : "";
  return listing("Could not be read", `${some}Everything else was loaded.`, "Reason", rows);
}

/**
 * @param {string[]} files
 * @param {string[]} readable
 */
function uncovered(files, readable) {
  const hint = ["Run ", h("code", "rollout-dash detect"), " again to include them."];
  const rows = files.map((file) => [file, "No source in run.json names it"]);
  return listing("New files", hint, "Reason", rows, readable);
}

/** @param {Files["links"]} found */
function links(found) {
  const rows = found.map(({ path, target }) => [path, target]);
  return listing("Links that leave the run", "These were followed.", "Target", rows);
}

/** @param {Files} files */
function context({ metrics_files: metrics, config }) {
  return [...metrics.map((file) => [file, "Metrics"]), ...config.map((file) => [file, "Config"])];
}

/** @param {Files} files */
function skipped({ ignored, tfevents }) {
  return [
    ...ignored.map(({ path, reason }) => [path, reason || "Listed as ignored in run.json"]),
    ...tfevents.map((path) => [path, "TensorBoard events that are not among the metrics"]),
  ].map((row) => row.map(valueText));
}

/**
 * A table of files, each with one remark; nothing if there are none.
 * @param {string} title
 * @param {Child} hint
 * @param {string} remark the second column's title
 * @param {string[][]} rows
 * @param {string[]} [readable] the files to offer the panel for
 * @param {string} [offered] the words of that offer
 */
function listing(title, hint, remark, rows, readable = [], offered = "Read it anyway") {
  if (!rows.length) return null;
  const offer = (/** @type {string} */ file) =>
    readable.includes(file) && [" ", link({ file }, offered)];
  const files = table({
    ...{ label: title, rows, pageSize: 50 },
    columns: [
      { title: "File", cell: ([file]) => fileName(file), sort: ([file]) => file },
      {
        title: remark,
        cell: ([file, text]) => h("p", text, offer(file)),
        sort: ([, text]) => text,
      },
    ],
  });
  return section(title, hint, files);
}
