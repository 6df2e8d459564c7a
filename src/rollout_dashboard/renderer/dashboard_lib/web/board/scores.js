/** The converter's quality scores: their distribution, low examples, matrix and rubric. */

import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, link, scoreColor, section } from "../parts.js";
import { state, toRollout } from "../state.js";
import { boardTable, figure, jobLabel } from "./parts.js";

/** @import { Board, Example, MatrixRow, Scores } from "./types.js" */

/**
 * @param {Board} board
 * @param {Scores} scores
 */
export function scorePanels(board, scores) {
  const bin = scores.bins[Number(state().bin ?? NaN)];
  const records = format.plural(scores.scored, "scored record");
  const range = bin && [
    `From ${bin.low} to ${bin.high}. `,
    link({ bin: null }, "Show the lowest of all"),
  ];
  return [
    h(
      "div.score-overview",
      section("Score distribution", `${records}. Pick a bar.`, histogram(scores, bin)),
      section("Lowest scores", range, examples(board, scores, (bin ?? scores).lowest)),
    ),
    section("Score matrix", "Means by dataset and dimension.", matrix(board, scores)),
    section(
      "Rubric",
      "The converter's score is the weighted mean of the dimensions that a record has.",
      rubric(scores),
    ),
  ];
}

/**
 * @param {Scores} scores
 * @param {Scores["bins"][number] | undefined} chosen
 */
function histogram({ bins }, chosen) {
  const most = Math.max(...bins.map((bin) => bin.count));
  const bars = bins.map((bin, at) => {
    if (!bin.count) return h("span");
    const style = { height: `${(85 * bin.count) / most}%` };
    const bar = link(
      { bin: bin === chosen ? null : at },
      format.compact(bin.count),
      h("i", { style }),
    );
    bar.title =
      bar.ariaLabel = `${format.plural(bin.count, "record")} from ${bin.low} to ${bin.high}`;
    if (bin === chosen) bar.setAttribute("aria-current", "true");
    return bar;
  });
  const axis = [0, 0.2, 0.4, 0.6, 0.8, 1].map((tick) => h("span", tick.toFixed(1)));
  return h("div.card", h("div.score-bars", bars), h("div.score-axis", axis));
}

/**
 * @param {Board} board
 * @param {Scores} scores
 * @param {Example[]} rows
 */
function examples(board, { rubric }, rows) {
  return boardTable("Lowest scores", rows, [
    { title: "Score", numeric: true, cell: (row) => h("b", format.score(row.score)) },
    {
      title: "Task",
      cell: ({ key, task, candidates, preview }) => {
        const doubt = `The record names its task, which has ${candidates} such trials`;
        const name = key ? link(toRollout(key, null, ""), task ?? "record") : task;
        return h(
          "span.job-counts",
          { title: preview },
          name,
          candidates > 1 && badge(`1 of ${candidates}`, "", doubt),
        );
      },
    },
    { title: "Dataset", cell: (row) => jobLabel(board, row.dataset, { brief: true }) },
    {
      title: "Loses most on",
      cell: ({ weakest }) => {
        const { name, measures } = rubric.find(({ code }) => code === weakest?.code) ?? {};
        const words = `${name} ${format.score(weakest?.score)}`;
        return weakest && h("span.nowrap", { title: measures }, words);
      },
    },
    { title: "Turns", numeric: true, cell: (row) => row.turns },
  ]);
}

/**
 * @param {Board} board
 * @param {Scores} scores
 */
function matrix(board, { matrix: rows, rubric }) {
  /**
   * @param {string} title
   * @param {(row: MatrixRow) => number | null} value
   */
  const shaded = (title, value) =>
    rows.some((row) => value(row) != null) &&
    figure(title, value, (row) => {
      const style = { "--fill": scoreColor(value(row), [0, 1]) };
      return h("span.heat", { style }, format.score(value(row)));
    });
  const element = boardTable("Score matrix", rows, [
    { title: "Dataset", sort: (row) => row.name, cell: (row) => jobLabel(board, row.name) },
    figure("Scored", (row) => row.scored),
    shaded("Score", (row) => row.composite),
    shaded("Model judge", (row) => row.judged),
    ...rubric.map(
      ({ name, weight }, at) => weight > 0 && shaded(name, (row) => row.dimensions[at]),
    ),
  ]);
  for (const heading of element.querySelectorAll("th")) {
    heading.title = rubric.find(({ name }) => name === heading.textContent)?.measures ?? "";
  }
  return element;
}

/** @param {Scores} scores */
function rubric({ rubric: dimensions, matrix }) {
  const rows = dimensions.map((dimension, at) => ({ ...dimension, at }));
  return boardTable("Rubric", rows, [
    { title: "Dimension", cell: (row) => [row.name, " ", h("code.muted", row.code)] },
    { title: "Measures", cell: (row) => row.measures },
    {
      title: "Weight",
      numeric: true,
      cell: ({ weight }) => (weight ? weight.toFixed(2) : h("span.muted", "not counted")),
    },
    {
      title: "Means across datasets",
      numeric: true,
      cell: ({ at }) => {
        const means = matrix.flatMap((row) => row.dimensions[at] ?? []);
        const ends = means.length ? [Math.min(...means), Math.max(...means)] : [null];
        return [...new Set(ends.map(format.score))].join(" to ");
      },
    },
  ]);
}
