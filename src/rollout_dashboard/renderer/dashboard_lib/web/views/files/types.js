/** What `api/reading` answers. */

/**
 * The keys of a source that say how its records become rollouts.
 * @typedef {{
 *   format?: string,
 *   records?: string,
 *   text_log?: Record<string, unknown>,
 *   where?: Record<string, unknown>,
 *   unique?: unknown,
 *   join?: Join | Join[],
 *   fields?: Record<string, unknown>,
 * }} Reading
 */

/**
 * @typedef {object} Join
 * @property {string} [file]
 * @property {string} [beside]
 * @property {string | string[]} [on]
 * @property {string | string[]} [equals]
 * @property {"mean"} [several]
 */

/**
 * @typedef {object} Made one rollout of the preview
 * @property {string | null} id
 * @property {number | null} step
 * @property {number | null} score
 * @property {string | null} group
 * @property {string | null} reference
 * @property {{role: string, content: string, reasoning: string}[]} messages
 * @property {number} more_messages
 */

/**
 * @typedef {object} Log
 * @property {number} first
 * @property {number} page
 * @property {number} total
 * @property {boolean} is_missing what was searched for is not there
 * @property {string[]} inline the labels that lie within lines
 * @property {{label: string, text_log: Record<string, unknown>}[]} splits that need no marked line
 * @property {{number: number, text: string, use: string}[]} lines
 */

/**
 * @typedef {object} Preview
 * @property {string} name
 * @property {string} file
 * @property {string[]} files the first of those that it matches
 * @property {number} file_count
 * @property {string} scope "only" the shown file is read, only the "others", or all
 * @property {string[]} like the sources or unread files that the same correction could serve
 * @property {boolean} to_all whether saving or stopping applies to those too
 * @property {string[]} other_texts fields that become a source each
 * @property {{source: string, rollout: Made}[]} other_rollouts
 * @property {string[]} joinable
 * @property {{label: string, join: Join}[][]} joins for each, the ways to match it
 * @property {boolean} is_hand_edited
 * @property {Reading} reading
 * @property {Reading | null} saved null for a file that is not read yet
 * @property {{label: string, reading: Reading}[]} alternatives
 * @property {unknown[]} doubts
 * @property {object} entry the source as it would be saved
 * @property {string | null} obstacle why it cannot be saved
 * @property {boolean} is_general false for a framework's own format, which finds its text itself
 * @property {boolean} is_text
 * @property {number} at
 * @property {number} records how many were sampled
 * @property {{path: string, words: string[], value: string, is_label: boolean}[]} fields
 * @property {{path: string, label: string}[]} lists
 * @property {Log | null} log
 * @property {Made[]} rollouts
 * @property {number} from_record
 * @property {{
 *   rollouts: number,
 *   scored: number,
 *   score_mean: number | null,
 *   steps: number,
 *   problems: number,
 *   problem: string | null,
 * }} tally
 */

/** @typedef {(changes: Record<string, unknown>) => void} Ask  previews again, with these changes */

export {};
