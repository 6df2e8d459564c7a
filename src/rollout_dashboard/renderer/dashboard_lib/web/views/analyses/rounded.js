/** Means of counts as text. */

import { count, number } from "../../format.js";

/** @param {number | null} value to three digits, or to a whole number if it has more */
export function rounded(value) {
  return value === null || value >= 100 ? count(value) : number(Number(value.toPrecision(3)));
}
