/** Where errors come from, and previews of the trials. */

import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, flagBadges, link, scoreChip, section, segmented, snippetText } from "../parts.js";
import { term } from "../query.js";
import { go, state, toRollout } from "../state.js";
import { boardTable, countLink, figure, jobLabel, OUTCOMES, trialsLink } from "./parts.js";

/** @import { Answers, Board } from "./types.js" */

const PREVIEWS = 12;
const MOST_JOBS = 4;

/** @type {Record<string, string>} */
const ORIGINS = {
  agent: "Agent",
  environment: "Environment",
  verifier: "Verifier",
  endpoint: "Model endpoint",
  cancelled: "Cancelled",
};

export function question() {
  const { show } = state();
  return { q: show ? term("meta.outcome", show) : "-meta.outcome:none", limit: PREVIEWS };
}

/** @param {Answers} answers */
export function card({ board: { total, errors } }) {
  if (!total.trials) return null;
  const most = Math.max(...errors.map((one) => one.count));
  const leaders = errors.filter((one) => one.count === most);
  const origins = errors.filter((one) => one.count).length;
  const detail =
    leaders.length > 1
      ? `From ${origins} origins, none leading`
      : `${origins > 1 ? "Most often" : "All"}: ${ORIGINS[leaders[0].origin].toLowerCase()}`;
  const answer = `${format.plural(total.errored, "error")} in ${format.plural(total.trials, "trial")}`;
  return ["Trajectories", answer, most ? detail : "No trial raised an exception"];
}

/** @param {Answers} answers */
export function panel({ board, trials }) {
  const overlap = "A trial that passed despite an error is listed as passed.";
  const hint = "By the exception's type or, where that is generic, the last phase reached.";
  return [
    board.total.errored > 0 &&
      section("Errors by origin", hint, origins(board), types(board), jobKey(board)),
    section(
      "Trials",
      board.total.passed_with_error > 0 && overlap,
      outcomeFilter(board),
      trials && previews(board, trials),
    ),
  ];
}

/** @param {Board} board */
function origins({ errors, total }) {
  const shown = errors.filter(({ origin, count }) => count || origin !== "cancelled");
  const tiles = shown.map(({ origin, count }) => {
    const share = count / total.errored;
    const content = [
      h("strong", format.count(count)),
      h("span", ORIGINS[origin]),
      h("i.meter", { style: { "--share": `${100 * share}%` } }),
    ];
    const tile = count ? trialsLink(content, term("meta.error_origin", origin)) : h("div", content);
    tile.classList.add("stat");
    tile.title = `${format.percent(share)} of the errors`;
    return tile;
  });
  return h("div.stats.origins", tiles);
}

/** @param {Board} board */
function types(board) {
  const rows = board.errors.flatMap(({ origin, types }) =>
    types.map((kind) => ({
      ...kind,
      origin,
      q: `${term("meta.error_origin", origin)} ${term("meta.error_type", kind.type)}`,
    })),
  );
  return boardTable("Errors by type", rows, [
    { title: "Origin", sort: (row) => row.origin, cell: (row) => ORIGINS[row.origin] },
    { title: "Type", sort: (row) => row.type, cell: (row) => h("code", row.type) },
    figure(
      "Trials",
      (row) => row.count,
      (row) => countLink(row.count, row.q),
    ),
    figure("Tasks", (row) => row.tasks),
    {
      title: "Jobs",
      cell: ({ jobs, q }) => {
        const names = Object.keys(jobs);
        const each = names.slice(0, MOST_JOBS).map((name) => {
          const label = [jobLabel(board, name, { brief: true }), ` ${format.count(jobs[name])}`];
          return trialsLink(label, q, term("source", name));
        });
        const rest = names.length > MOST_JOBS && `+${names.length - MOST_JOBS} more`;
        return h("span.job-counts", each, rest);
      },
    },
    {
      title: "Commonest message",
      cell: ({ key, q, message }) =>
        h("div.clipped", { title: message }, link(toRollout(key, null, q), message || "(none)")),
    },
  ]);
}

/** @param {Board} board */
function jobKey(board) {
  const names = board.errors.flatMap(({ types }) =>
    types.flatMap(({ jobs }) => Object.keys(jobs).slice(0, MOST_JOBS)),
  );
  const jobs = board.jobs.filter(({ name }) => names.includes(name));
  return h(
    "p.job-key",
    jobs.map(({ name }) => jobLabel(board, name)),
  );
}

/** @param {Board} board */
function outcomeFilter({ total }) {
  /** @type {Record<string, number>} */
  const counts = total.outcomes;
  const options = Object.entries(OUTCOMES)
    .filter(([outcome]) => counts[outcome])
    .map(([outcome, name]) => [outcome, `${name} ${format.count(counts[outcome])}`]);
  const all = ["", `all ${format.count(total.trials)}`];
  return h(
    "div.toolbar",
    segmented("Outcome", [all, ...options], state().show ?? "", (show) => go({ show })),
  );
}

/**
 * @param {Board} board
 * @param {NonNullable<Answers["trials"]>} trials
 */
function previews(board, { rollouts, total }) {
  const { q } = question();
  return [
    boardTable("Trials", rollouts, [
      {
        title: "Task",
        cell: (row) => h("span.nowrap", link(toRollout(row.key, null, q), row.task ?? row.id)),
      },
      { title: "Job", cell: (row) => jobLabel(board, row.source, { brief: true }) },
      {
        title: "Reward",
        cell: (row) => (row.score == null ? badge("none") : scoreChip(row.score)),
      },
      { title: "Turns", numeric: true, cell: (row) => row.turns },
      { title: "Flags", cell: (row) => h("span.job-counts", flagBadges(row.flags)) },
      { title: "The model's last words", cell: (row) => h("div.clipped", snippetText(row)) },
    ]),
    h("p.board-foot", trialsLink(`Read and search all ${format.count(total)}`, q)),
  ];
}
