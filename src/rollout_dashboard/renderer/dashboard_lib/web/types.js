/** The shapes of the API's answers, for the type checker. */

/**
 * @typedef {object} Progress
 * @property {boolean} complete false while indexing or a search is running
 * @property {number} [progress] from 0 to 1
 */

/**
 * @typedef {object} Run
 * @property {{source: string, text: string}[]} [doubts] what the detector was unsure of
 * @property {string} run_id
 * @property {string} version changes whenever any data does
 * @property {boolean} complete
 * @property {number} progress
 * @property {boolean} live
 * @property {number} rollouts
 * @property {[number, number] | null} score_range
 * @property {string | null} error
 * @property {string[]} uncovered
 * @property {number} problem_count
 * @property {{name: string, label: string, folder: string, colour: number, rollouts: number,
 *   sources: string[], has: {metrics: boolean, config: boolean}, same_as: string | null}[]} runs
 * @property {{source: string, run: string, from_step: number, reached_step: number,
 *   abandoned: number}[]} resumes
 * @property {string} [published] on a published site, what text it holds and what search covers
 * @property {{name: string, format: string, rollouts: number, episodes: number | null}[]} sources
 * @property {Record<"steps" | "groups" | "tasks" | "scores" | "metrics" | "config" | "tracer", boolean>
 *   & {changes?: boolean, compare?: boolean}} has
 */

/**
 * @typedef {object} Row
 * @property {string} key
 * @property {string | null} id
 * @property {string} source
 * @property {number | null} step
 * @property {string | null} group
 * @property {string | null} task
 * @property {number | null} score
 * @property {number | null} advantage
 * @property {boolean} advantage_logged
 * @property {number} turns
 * @property {number} chars
 * @property {string[]} flags
 * @property {string} preview
 * @property {string} [reasoning] its start, when the reply is short
 * @property {string} prompt
 * @property {{before: string, match: string, after: string, turn: number}} [snippet]
 */

/**
 * @typedef {object} Group
 * @property {string} source
 * @property {number | null} step
 * @property {string | null} group
 * @property {string} query
 * @property {number} size
 * @property {number} matches
 * @property {number | null} score_mean
 * @property {string} prompt
 * @property {(Row & {match: boolean})[]} rollouts
 */

/** @typedef {{id: string | null, name: string, arguments: unknown, inline?: boolean}} ToolCall */

/**
 * See `Message` in core/rollout.py.
 * @typedef {object} Message
 * @property {string} role
 * @property {string} content
 * @property {string} [reasoning]
 * @property {ToolCall[]} [tool_calls]
 * @property {string} [tool_call_id]
 * @property {string} [name]
 * @property {string[]} [images]
 * @property {string} [variant]
 * @property {string} [thread]
 * @property {boolean} [context]
 * @property {boolean} [error]
 * @property {boolean} [truncated]
 * @property {string} [guessed]
 */

/**
 * @typedef {Row & {
 *   format: string,
 *   file: string,
 *   meta: Record<string, any>,
 *   messages: Message[],
 *   detail: Record<string, any> | null,
 *   matches: {turn: number, text: string}[],
 *   my?: Record<string, string | number | boolean | null>,
 *   complete?: boolean,
 *   is_opening?: boolean,
 *   has_tokens?: boolean,
 *   answer?: {text: string, matches: boolean | null} | null,
 *   template?: {turn: number, prefix: string, suffix: string} | null,
 *   group_query: string | null,
 *   task_query: string | null,
 * }} Rollout
 */

/** @typedef {{file: string, line: number | null, reason: string, waiting: boolean}} Problem */

/**
 * @typedef {{step: number | null}
 *   & Record<"rollouts" | "matches" | "scored", number>
 *   & Record<"error" | "truncated" | "looping" | "malformed" | "empty", number>
 *   & Record<"score_mean" | "score_mean_all" | "chars_mean" | "turns_mean", number | null>
 * } StepStats
 */

/**
 * @typedef {Progress & {
 *   rollouts: number,
 *   matches: number,
 *   scored: number,
 *   score_mean: number | null,
 *   score_mean_rest: number | null,
 *   first_step: number | null,
 *   steps: StepStats[],
 *   sources: {name: string, rollouts: number, matches: number, score_mean: number | null}[],
 *   problems: Problem[],
 *   problem_count: number,
 * }} Stats
 */

/**
 * @typedef {object} Note
 * @property {string} id
 * @property {string} key
 * @property {boolean} starred
 * @property {string[]} tags
 * @property {string} text
 * @property {string} updated
 * @property {boolean} detached
 * @property {boolean} rewritten whether `key` names another rollout, which took this one's place
 * @property {number | null} step
 * @property {number | null} score
 * @property {string | null} source
 * @property {string | null} run
 * @property {string} excerpt
 */

/**
 * @typedef {object} Files
 * @property {string} root
 * @property {{
 *   name: string,
 *   format: string,
 *   pattern: string,
 *   files: number,
 *   rollouts: number,
 *   episodes: number | null,
 *   copies: number,
 *   notes: unknown,
 *   doubts?: unknown[],
 *   fields: Record<string, unknown> | null,
 * }[]} sources
 * @property {string | null} metrics
 * @property {string[]} config a file for each run that has one
 * @property {{path?: unknown, reason?: unknown}[]} ignored as written in run.json
 * @property {string[]} metrics_files
 * @property {unknown[]} tfevents
 * @property {{path: string, target: string}[]} links
 * @property {string[]} uncovered
 * @property {Problem[]} problems
 * @property {number} problem_count
 */

export {};
