/** The Tasks view: which prompts are never solved, always solved, improving or regressing. */

import { fill, h, useStyles } from "../dom.js";
import { onState } from "../state.js";
import { mountAnswers } from "./tasks/answers.js";
import { mountGrid } from "./tasks/grid.js";

await Promise.all([useStyles("analyses"), useStyles("tasks")]);

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function mount(root, signal) {
  const [grid, answers] = [h("div"), h("div.answers", { hidden: true })];
  root.classList.add("tasks");
  fill(root, grid, answers);
  let placeInGrid = 0;
  onState(({ task }) => {
    if (grid.hidden === Boolean(task)) return;
    if (task) placeInGrid = root.scrollTop;
    [grid.hidden, answers.hidden] = [Boolean(task), !task];
    root.scrollTop = task ? 0 : placeInGrid;
  }, signal);
  mountGrid(grid, signal);
  mountAnswers(answers, signal);
}
