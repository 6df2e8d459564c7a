/** Whether passing trials became training data. */

import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, section } from "../parts.js";
import { term } from "../query.js";
import * as parts from "./parts.js";

/** @import { Answers, Board, Dataset } from "./types.js" */

const { boardTable, countLink, figure, jobLabel, stacked, trialsLink } = parts;

/** @param {Answers} answers */
export function card({ board: { datasets } }) {
  if (!datasets.length) return null;
  const ready = datasets.filter((one) => one.ready);
  const own = ready.filter((one) => !one.is_collection);
  const sum = (/** @type {"records" | "total_tokens"} */ name) =>
    own.reduce((total, one) => total + (one[name] ?? 0), 0);
  const isPartial = own.some((one) => one.total_tokens == null);
  const tokens = `${format.compact(sum("total_tokens"))}${isPartial ? "+" : ""} tokens`;
  return [
    "SFT conversion",
    `${ready.length} of ${format.plural(datasets.length, "dataset")} ready`,
    format.plural(sum("records"), "record") + (sum("total_tokens") ? `, ${tokens}` : ""),
  ];
}

/** @param {Answers} answers */
export function panel({ board }) {
  const hint =
    "Ready: lf.json is whole, has records, and its turns alternate as the trainer needs.";
  const remarks = [
    ...board.datasets.flatMap((dataset) => remarksOn(board, dataset)),
    ...unconverted(board),
  ];
  return [
    section("Datasets", hint, datasetTable(board)),
    remarks.length > 0 && section("Before training", null, h("ul.remarks", remarks)),
  ];
}

/** @param {Board} board */
function datasetTable(board) {
  return boardTable("Datasets", board.datasets, [
    {
      title: "Dataset",
      sort: (row) => row.name,
      cell: ({ name, job, source, is_collection }) => {
        const label = jobLabel(board, name);
        const behind = job ?? source;
        const origin = is_collection ? "Repeats other datasets; left out of totals" : "No job";
        return [
          behind ? trialsLink(label, term("source", behind), job && "meta.outcome:passed") : label,
          h("small.ellipsis.job-name", { title: name }, job ? name : origin),
        ];
      },
    },
    {
      title: "For training",
      cell: ({ ready }) => (ready ? badge("ready", "good") : badge("not ready", "error")),
    },
    board.datasets.some((row) => row.job) &&
      figure(
        "Converted",
        (row) => row.converted,
        ({ job, converted, passed }) => {
          if (!job) return "–";
          const all = countLink(passed ?? 0, term("source", job), "meta.outcome:passed");
          return stacked(format.count(converted), ["of ", all, " passed"]);
        },
      ),
    figure(
      "Records",
      (row) => row.records,
      ({ records, sub_agent_records: delegated }) =>
        stacked(format.count(records), delegated > 0 && `${format.count(delegated)} sub-agent`),
    ),
    figure(
      "Tokens",
      (row) => row.total_tokens,
      ({ total_tokens, tokens_mean, tokens_max }) => {
        const spread = `mean ${format.compact(tokens_mean)}, max ${format.compact(tokens_max)}`;
        return stacked(format.count(total_tokens), total_tokens == null ? "no stats file" : spread);
      },
    ),
    figure(
      "Turns",
      (row) => row.turns_mean,
      (row) => stacked(row.turns_mean?.toFixed(1) ?? "–", `max ${format.count(row.turns_max)}`),
    ),
    figure(
      "With reasoning",
      (row) => row.reasoning_share,
      (row) => stacked(format.percent(row.reasoning_share), "of turns"),
    ),
    figure(
      "Tool errors",
      (row) => row.tool_error_rate,
      ({ tool_error_rate, tool_errors, tool_calls }) =>
        stacked(
          parts.toolErrorRate(tool_error_rate),
          `${format.count(tool_errors)} of ${format.count(tool_calls)}`,
        ),
    ),
  ]);
}

/**
 * @param {Board} board
 * @param {Dataset} dataset
 */
function remarksOn(board, { name, job, faults, cautions, left_out, left_out_tasks }) {
  const label = () => jobLabel(board, name, { brief: true });
  const tasks = left_out.map((task, at) => [
    at > 0 && ", ",
    trialsLink(task, term("source", job), term("task", task), "meta.outcome:passed"),
  ]);
  const rest = left_out_tasks > tasks.length && ` and ${left_out_tasks - tasks.length} more`;
  return [
    ...faults.map((fault) => h("li.fault", label(), h("span", fault))),
    ...cautions.map((caution) => h("li", label(), h("span", caution))),
    ...(tasks.length ? [h("li", label(), h("span", "Passed, with no record: ", tasks, rest))] : []),
  ];
}

/** @param {Board} board */
function unconverted(board) {
  const converted = new Set(board.datasets.map((dataset) => dataset.name));
  return board.jobs
    .filter((job) => job.passed && !converted.has(job.name))
    .map(({ name, passed }) => {
      const count = format.plural(passed, "passed trial");
      const trials = trialsLink(count, term("source", name), "meta.outcome:passed");
      const label = jobLabel(board, name, { brief: true });
      return h("li", label, h("span", "Not converted: this job has ", trials, " and no dataset."));
    });
}
