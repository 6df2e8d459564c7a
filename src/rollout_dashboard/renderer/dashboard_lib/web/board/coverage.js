/** What has become of each task, and which ones to exclude. */

import { can } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, button, copy, empty, link, select } from "../parts.js";
import { term } from "../query.js";
import { go, state, toRollout } from "../state.js";
import { boardTable, jobLabel, outcomeLegend, OUTCOMES, trialsLink } from "./parts.js";

/** @import { Answers, Attempt, Board, Coverage, Task } from "./types.js" */

const PAGE = 100;
const LONGEST = 5000;

/** Each kind of task: its name, and what it means. */
const KINDS = {
  all: ["All", "Every task that is staged, has a trial, or is in the ledger."],
  staged: ["Staged", "In a batch under tasks/."],
  attempted: ["Attempted", "With at least one trial."],
  solved: ["Completed", "Passed at least once."],
  failed: ["Failed", "Failed or ended in an error, and never passed."],
  repeated: [
    "Failed repeatedly",
    "Never passed. Endpoint errors and cancellations are not counted against a task.",
  ],
  skipped: ["Skipped", "Marked as skipped in the ledger."],
  processed: ["Already processed", "Done, failed or skipped in the ledger, so later runs omit it."],
  unattempted: ["Not attempted", "Staged, with no trial."],
};

// One element throughout, so that typing survives each new answer.
const finder = h("input", {
  type: "search",
  placeholder: "Find a task",
  "aria-label": "Find a task",
  oninput: () => go({ find: finder.value, limit: null }, { replace: true }),
});

export function question() {
  const { show, find, repeats, limit } = state();
  return { show, find, repeats, limit };
}

/** @param {Answers} answers */
export function card({ board, coverage }) {
  if (!coverage) return board.total.trials ? ["Task coverage", "…", ""] : null;
  const { all, repeated, staged, unattempted, attempted } = coverage.counts;
  if (!all) return null;
  const detail = staged
    ? `${format.count(unattempted)} of ${format.count(staged)} staged not attempted`
    : `${format.plural(attempted, "task")} attempted`;
  return ["Task coverage", `${format.count(repeated)} failed repeatedly`, detail];
}

/** @param {Answers} answers */
export function panel({ board, coverage }) {
  if (!coverage) return null;
  const { show = "all", find = "" } = state();
  if (finder.value !== find) finder.value = find;
  const kinds = Object.entries(KINDS);
  const filters = kinds
    .filter(([kind]) => coverage.counts[kind] || kind === "repeated" || kind === show)
    .map(([kind, [name]]) => {
      const changes = { panel: "coverage", show: kind === "all" ? null : kind, limit: null };
      const anchor = link(changes, name, h("b", format.count(coverage.counts[kind])));
      if (kind === show) anchor.setAttribute("aria-current", "true");
      return anchor;
    });
  return [
    h("nav.board-filters", { "aria-label": "Kinds of task" }, filters),
    h(
      "div.toolbar",
      finder,
      h("span.muted", kinds.find(([kind]) => kind === show)?.[1][1]),
      h("span.spacer"),
      coverage.exclusions && exclusionTools(coverage.exclusions, coverage),
    ),
    coverage.total ? [grid(board, coverage), foot(coverage)] : empty("No such tasks"),
  ];
}

/**
 * @param {string[]} names
 * @param {Coverage} coverage
 */
function exclusionTools(names, { repeats, complete }) {
  const text = names.map((name) => `${name}\n`).join("");
  const choices = [1, 2, 3, 5, 10].map((n) => [`${n}`, `${n} or more failures`]);
  const choose = (/** @type {string} */ value) => go({ repeats: value });
  const download = () => {
    const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    h("a", { href, download: "exclude_tasks.txt" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  // Until every trial is indexed, the list may lack a task, or hold one that passed later.
  const disabled = !names.length || !complete;
  return [
    can.customQueries && select("Failures", choices, `${repeats}`, choose),
    button(`Copy ${format.plural(names.length, "name")}`, () => copy(text, "Task names"), {
      disabled,
    }),
    button("Download exclusion list", download, { disabled }),
  ];
}

/**
 * @param {Board} board
 * @param {Coverage} coverage
 */
function grid(board, { jobs, tasks, ledger, counts }) {
  const batches = new Set(tasks.map((task) => task.batch));
  const element = boardTable(
    "Tasks by job",
    tasks,
    [
      {
        title: "Task",
        cell: ({ name, task }) => (task ? trialsLink(name, term("task", task)) : name),
      },
      ...jobs.map((name, at) => ({
        title: `J${board.jobs.find((job) => job.name === name)?.number ?? "?"}`,
        cell: (/** @type {Task} */ { cells, task }) => {
          const { trials, more } = cells[at];
          const rest = more > 0 && trialsLink(`+${more}`, term("source", name), term("task", task));
          return h("span.attempts", trials.map(attempt), rest);
        },
      })),
      {
        title: "Passed",
        numeric: true,
        cell: ({ passed, attempts }) => attempts > 0 && `${passed} of ${attempts}`,
      },
      {
        title: "Counted failures",
        cell: ({ failures }) =>
          Object.entries(failures)
            .map(([why, times]) => (times > 1 ? `${why} ×${times}` : why))
            .join(", "),
      },
      ledger && { title: "Ledger", cell: ledgerCell },
      counts.staged > 0 &&
        batches.size > 1 && {
          title: "Batch",
          cell: ({ batch }) => h("span.muted", batch ?? "not staged"),
        },
    ],
    LONGEST,
  );
  element.classList.add("coverage-grid");
  element.querySelectorAll("th").forEach((heading, at) => (heading.title = jobs[at - 1] ?? ""));
  const key = jobs.map((name) => jobLabel(board, name));
  return [h("p.job-key", key, h("span.spacer"), outcomeLegend(seenOutcomes(tasks))), element];
}

/** @param {Task[]} tasks */
function seenOutcomes(tasks) {
  const attempts = tasks.flatMap((task) => task.cells.flatMap((cell) => cell.trials));
  const order = Object.keys(OUTCOMES);
  const seen = [...new Set(attempts.map((one) => one.outcome))];
  return seen.sort((a, b) => order.indexOf(a) - order.indexOf(b));
}

/** @param {Attempt} trial */
function attempt({ key, outcome, score, origin, type }) {
  const words = [
    OUTCOMES[outcome],
    score != null && `reward ${score}`,
    type && `${type} (${origin})`,
  ];
  const mark = link(toRollout(key, null, ""));
  mark.className = `outcome ${outcome}`;
  mark.title = mark.ariaLabel = words.filter(Boolean).join(", ");
  return mark;
}

/** @param {Task} task */
function ledgerCell({ ledger }) {
  if (!ledger) return null;
  const title = ledger.entries > 1 ? `The last of ${ledger.entries} entries` : undefined;
  const note = ledger.notes && h("span.ellipsis.muted", { title: ledger.notes }, ledger.notes);
  return h("span.ledger-entry", badge(ledger.status, "", title), note);
}

/** @param {Coverage} coverage */
function foot({ tasks, total, older_jobs, ledger }) {
  const more = () => go({ limit: Math.min(LONGEST, tasks.length + 4 * PAGE) }, { replace: true });
  const statuses = Object.entries(ledger?.by_status ?? {}).map(
    ([status, entries]) => `${format.count(entries)} ${status}`,
  );
  return h(
    "p.board-foot",
    h(
      "span",
      tasks.length < total && `${format.count(tasks.length)} of ${format.plural(total, "task")}. `,
      older_jobs > 0 && `${format.plural(older_jobs, "older job")} counted, with no column. `,
      tasks.length < Math.min(total, LONGEST) && button("Show more", more),
      tasks.length >= LONGEST && tasks.length < total && "Find the others by name.",
    ),
    statuses.length > 0 && h("span", `Ledger entries: ${statuses.join(", ")}`),
  );
}
