/** A page of groups has snippets for only some members. The rest are fetched when a group opens. */

import { get } from "../../api.js";
import { and } from "../../query.js";

/** @import { Row } from "../../types.js" */

/**
 * @param {string} q
 * @param {() => void} arrived
 * @param {AbortSignal} signal
 */
export function missingSnippets(q, arrived, signal) {
  /** @type {Map<string, Row["snippet"]>} undefined while asked for, or if there is none */
  const known = new Map();
  return {
    /** @param {Row} row */
    of: (row) => ({ ...row, snippet: row.snippet ?? known.get(row.key) }),
    /** @param {Row[]} matches */
    async fetchFor(matches) {
      const keys = matches.flatMap(({ key, snippet }) => (snippet || known.has(key) ? [] : key));
      // Without any snippet, the query has no text in it.
      if (!keys.length || !matches.some(({ snippet }) => snippet)) return;
      for (const key of keys) known.set(key, undefined);
      const question = { q: and(q, `key:${keys.join(",")}`), limit: keys.length };
      /** @type {{rollouts: Row[]} | null} */
      const answer = await get("rollouts", question, signal).catch(() => null);
      for (const { key, snippet } of answer?.rollouts ?? []) known.set(key, snippet);
      if (answer) arrived();
    },
  };
}
