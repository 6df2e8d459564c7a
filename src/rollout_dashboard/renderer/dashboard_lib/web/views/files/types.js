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
 *   fields?: Record<string, any>,
 * }} Reading
 */

/**
 * @typedef {object} Join
 * @property {string} [file]
 * @property {string} [beside]
 * @property {string | string[]} [on]
 * @property {string | string[]} [equals]
 * @property {"mean"} [several]
 * @property {string} [records]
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
 * @typedef {object} Field
 * @property {string} path
 * @property {string[]} words the path, for people
 * @property {string} value
 * @property {boolean} is_label short enough to filter by
 * @property {boolean} is_text
 * @property {boolean | null} [is_together] how a list's or map's items are shown
 * @property {string[]} [spellings] of its path, in the reading
 * @property {string[]} [values] those that its filter chooses among
 * @property {{label: string, text: string, nth: number}[]} [cuts] where its prompt may end
 * @property {{field: string, names: string[]}[]} [speakers] what could say who speaks in its turns
 */

/** @typedef {{marker: string, words: string, count: number}} Marker  with the lines it matches */

/**
 * @typedef {object} Line
 * @property {number} number
 * @property {string} text
 * @property {string} use
 * @property {string} [marker]
 * @property {number} [matched] how many characters the marker covers
 * @property {Marker[]} [choices] for the line that was last marked or pressed
 */

/**
 * @typedef {object} Log
 * @property {number} first
 * @property {number} page
 * @property {number} total
 * @property {boolean} is_missing what was searched for is not there
 * @property {Marker[]} markers
 * @property {{label: string, text_log: Record<string, unknown>}[]} splits that need no marked line
 * @property {Line[]} lines
 */

/**
 * @typedef {object} Preview
 * @property {string} name
 * @property {string} file
 * @property {string[]} files the first of those that it matches
 * @property {number} file_count
 * @property {string} scope "only" the shown file is read, only the "others", or all
 * @property {boolean} is_second it is saved beside the source, and not in its place
 * @property {{id: string, name: string, group: string}[]} like what the correction could serve too
 * @property {string[]} also the ids of those that saving or stopping applies to
 * @property {string[]} unchanged the ids of those among them that cannot follow the change
 * @property {string[]} included the sources all of whose texts the correction reads too
 * @property {string[]} overlapping the sources some of whose texts it reads too
 * @property {boolean} keeps_included saving does not stop the included ones
 * @property {{id: string, name: string}[]} originals the sources that this unread file repeats
 * @property {string[]} stop the ids of those that saving stops
 * @property {string[]} other_texts fields that become a source each
 * @property {Record<string, Record<string, string>>} other_fields the roles chosen for each
 * @property {{source: string, fields: Record<string, unknown>, rollout: Made | null}[]} other_rollouts
 * @property {string[]} joinable
 * @property {{label: string, join: Join}[][]} joins for each, the ways to match it
 * @property {number} unmatched the sampled records that no join completes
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
 * @property {boolean} is_whole_file whether those are all
 * @property {Field[]} fields
 * @property {Record<string, boolean>} together how the user chose to see each list or map
 * @property {{path: string, label: string}[]} lists
 * @property {Log | null} log
 * @property {Made[]} rollouts
 * @property {number} from_record
 * @property {{
 *   rollouts: number,
 *   repeats: number,
 *   blank: number,
 *   scored: number,
 *   score_mean: number | null,
 *   steps: number,
 *   problems: number,
 *   problem: string | null,
 * }} tally
 */

/** @typedef {(changes: Record<string, unknown>) => void} Ask  previews again, with these changes */

export {};
