/** The shape of api/compare. docs/compare.md says what each part means. */

/** @typedef {[number, number] | null} Interval */
/** @typedef {"higher" | "lower" | "unclear" | "unknown"} Outcome */
/** @typedef {{difference: number, interval: Interval, p: number | null, outcome: Outcome}} Figures */

/**
 * @typedef {object} Side
 * @property {string} label
 * @property {string} choice the query that chose it
 * @property {string} query that, narrowed to the compared source and steps
 * @property {string[]} runs
 * @property {Interval} steps
 * @property {number} rollouts
 * @property {number} mean
 */

/**
 * @typedef {Side & {
 *   interval: Interval,
 *   chars: number | null,
 *   flags: Record<string, number>,
 *   curve: (number | null)[],
 *   rewards: string[],
 *   settings: Record<string, unknown>,
 *   against_a: Figures | null,
 * }} OverviewRow
 */

/**
 * @typedef {object} TaskAnswers
 * @property {number} mean
 * @property {number} count
 * @property {string | null} query
 * @property {{key: string, source: string, step: number | null, value: number}[]} rollouts
 */

/** @typedef {{task: string | null, prompt: string, a: TaskAnswers, b: TaskAnswers}} Task */

/**
 * @typedef {Figures & Record<"tasks" | "a" | "b", number> & {
 *   value: unknown,
 *   prompt?: string,
 *   query: string | null,
 *   contribution: number | null,
 *   is_clear: boolean,
 * }} Part
 */

/**
 * @typedef {Figures
 *   & Record<"a" | "b", Side & {replicates: {name: string, mean: number}[]}>
 *   & Record<"verdict" | "method" | "of", string>
 *   & Record<"tasks" | "gained" | "lost", number>
 *   & Record<"gained_tasks" | "lost_tasks", Task[]>
 *   & {
 *   complete: boolean,
 *   paired_by: string | null,
 *   detectable: number | null,
 *   replicates: {difference: number, interval: Interval, p: number, detectable: number | null} | null,
 *   cautions: string[],
 *   config: {name: string, a: unknown, b: unknown, is_bookkeeping: boolean}[],
 *   source: string | null,
 *   sources: string[],
 *   other_sources: (Figures & {source: string, verdict: string})[],
 *   choices: {label: string, query: string, kind: string}[],
 *   overview: {rows: OverviewRow[], settings: string[]} | null,
 *   breakdown: {column: string, total: number, parts: Part[]} | null,
 * }} Comparison
 */

export {};
