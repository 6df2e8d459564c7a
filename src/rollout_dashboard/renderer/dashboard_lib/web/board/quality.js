/** Which model or scaffold does better, and how the converted records score. */

import * as format from "../format.js";
import { scorePanels } from "./scores.js";
import { segmentPanels } from "./segments.js";

/** @import { Answers } from "./types.js" */

/** @param {Answers} answers */
export function card({ quality }) {
  if (!quality || (!quality.scores && !quality.comparisons.length)) return null;
  const pairs = quality.comparisons
    .filter(({ dimension }) => dimension !== "job")
    .flatMap((comparison) => comparison.pairs);
  const clear = pairs.filter((pair) => pair.is_clear).length;
  const verdict = clear ? format.plural(clear, "clear lead") : "No clear lead";
  if (quality.scores) {
    const scored = format.plural(quality.scores.scored, "scored record");
    const detail = pairs.length ? `${verdict} by model or scaffold` : scored;
    return ["Quality", `${format.score(quality.scores.mean)} mean score`, detail];
  }
  if (pairs.length) return ["Comparison", verdict, "By model or scaffold"];
  return ["Comparison", "Pass rates", "By model, scaffold and task label"];
}

/** @param {Answers} answers */
export function panel({ board, quality }) {
  if (!quality) return null;
  return [
    segmentPanels(board, quality.comparisons),
    quality.scores && scorePanels(board, quality.scores),
  ];
}
