/** Numbers and values as text. Whatever is missing is a dash. */

/** @typedef {number | null | undefined} Maybe */

const MISSING = "–";
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

/** @param {Maybe} value 12288 gives "12,288" */
export function count(value) {
  return value == null ? MISSING : WHOLE.format(value);
}

/** @param {Maybe} value 12288 gives "12.3K" */
export function compact(value) {
  return value == null ? MISSING : COMPACT.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} [nouns]
 */
export function plural(value, noun, nouns = `${noun}s`) {
  return `${count(value)} ${value === 1 ? noun : nouns}`;
}

/** @param {Maybe} value any magnitude, to about four significant digits */
export function number(value) {
  if (value == null) return MISSING;
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) {
    return Number(value.toPrecision(3)).toExponential().replace("e+", "e");
  }
  return size >= 1000 ? count(value) : String(Number(value.toPrecision(4)));
}

/** @param {Maybe} value a mean of counts: to three digits, or to a whole number if it has more */
export function rounded(value) {
  return value == null || value >= 100 ? count(value) : number(Number(value.toPrecision(3)));
}

/** @param {Maybe} value with two decimals, unless that would hide it or mean nothing */
export function score(value) {
  if (value == null) return MISSING;
  const size = Math.abs(value);
  // Sums of floats leave dust where the answer is zero.
  if (size < 1e-12) return "0.00";
  if (size < 0.005) return number(Number(value.toPrecision(1)));
  return size >= 100 ? number(value) : value.toFixed(2);
}

/** @param {Maybe} value a difference of scores */
export function signed(value) {
  return `${value != null && value >= 1e-12 ? "+" : ""}${score(value)}`;
}

/** @param {Maybe} share from 0 to 1; only none is "0%" and only all is "100%" */
export function percent(share) {
  if (share == null || Number.isNaN(share)) return MISSING;
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  const decimals = share < 0.1 || share > 0.99 ? 1 : 0;
  return `${Number((100 * share).toFixed(decimals))}%`;
}

/** @param {Maybe} amount in cents from a dime up, and below that to two digits: "$0.004" */
export function dollars(amount) {
  if (amount == null) return MISSING;
  const digits = amount > 0 && amount < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

/** @param {unknown} value any JSON value; a string stays exactly as it is */
export function valueText(value) {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value) ?? MISSING;
  return line.length <= 80 ? line : JSON.stringify(value, null, 2);
}

/** @param {string | null} task whether it is the hash that names a task when the run does not */
export function isPromptHash(task) {
  return /^[0-9a-f]{12}$/.test(task ?? "");
}

/**
 * A task's name and prompt, without a name that is only a hash.
 * @param {string} task
 * @param {string} prompt
 */
export function taskText(task, prompt) {
  return isPromptHash(task) ? prompt : `${task}: ${prompt}`;
}
