/** Where two texts differ, word by word. */

/** @typedef {[number, number, number, number]} Change  start and end in the first, then in the second */

/** Scripts without spaces are compared a character at a time. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}_])+|\s+|[^]/gu;
const LINE = /[^\n]*\n|[^\n]+/g;
/** The search costs the square of the number of edits, so it gives up beyond this many. */
const MOST_EDITS = 3000;

/**
 * @param {string} a
 * @param {string} b
 * @returns {{changes: Change[], coarse: boolean}} `coarse` if a passage was too unlike its
 *   counterpart to compare by words, and is one change
 */
export function wordDiff(a, b) {
  const direct = differences(a, b, WORD);
  if (direct) return { changes: direct, coarse: false };
  let coarse = false;
  const passages = differences(a, b, LINE) ?? [[0, a.length, 0, b.length]];
  const changes = passages.flatMap((passage) => {
    const [startA, endA, startB, endB] = passage;
    const inner = differences(a.slice(startA, endA), b.slice(startB, endB), WORD);
    coarse ||= !inner;
    const offsets = [startA, startA, startB, startB];
    return (
      inner?.map(
        (change) => /** @type {Change} */ (change.map((at, side) => at + offsets[side])),
      ) ?? [passage]
    );
  });
  return { changes, coarse };
}

/**
 * The start and end of the first word of `a` that `b` does not have in the same place.
 * @param {string} a
 * @param {string} b
 */
export function firstDifference(a, b) {
  const others = b.matchAll(WORD);
  for (const { 0: word, index } of a.matchAll(WORD)) {
    if (word !== others.next().value?.[0]) return [index, index + word.length];
  }
  return [a.length, a.length];
}

/**
 * Changes that touch, or have only a space between them, are one.
 * @param {string} a
 * @param {Change[]} changes
 */
function joined(a, changes) {
  /** @type {Change[]} */
  const merged = [];
  for (const change of changes) {
    const last = merged.at(-1);
    if (last && /^ ?$/.test(a.slice(last[1], change[0])))
      [last[1], last[3]] = [change[1], change[3]];
    else merged.push(change);
  }
  return merged;
}

/**
 * @param {string} a
 * @param {string} b
 * @param {RegExp} unit
 * @returns {Change[] | null} in characters
 */
function differences(a, b, unit) {
  if (!a || !b) return a === b ? [] : [[0, a.length, 0, b.length]];
  const [first, second] = [a, b].map((text) => /** @type {string[]} */ (text.match(unit)));
  const [inA, inB] = [first, second].map((units) => {
    let offset = 0;
    return [0, ...units.map(({ length }) => (offset += length))];
  });
  const edits = shortestEdits(first, second);
  return (
    edits &&
    joined(
      a,
      edits.map(([x0, x1, y0, y1]) => [inA[x0], inA[x1], inB[y0], inB[y1]]),
    )
  );
}

/**
 * Myers' greedy search. `rounds[d][i]` is how far into `a` the best path gets with `i` deletions
 * and `d - i` insertions.
 * @param {string[]} a
 * @param {string[]} b
 * @returns {Change[] | null} one for each unit deleted or inserted
 */
function shortestEdits(a, b) {
  /** @type {Int32Array[]} */
  const rounds = [];
  /** @type {(d: number, i: number) => boolean} */
  const inserts = (d, i) => i === 0 || (i < d && rounds[d - 1][i - 1] < rounds[d - 1][i]);
  for (let d = 0; d <= MOST_EDITS; d++) {
    const reach = new Int32Array(d + 1);
    rounds.push(reach);
    for (let i = 0; i <= d; i++) {
      let x = d === 0 ? 0 : inserts(d, i) ? rounds[d - 1][i] : rounds[d - 1][i - 1] + 1;
      let y = x - (2 * i - d);
      for (; x < a.length && y < b.length && a[x] === b[y]; y++) x++;
      reach[i] = x;
      if (x < a.length || y < b.length) continue;
      /** @type {Change[]} */
      const edits = [];
      for (; d > 0; d--) {
        const isInsertion = inserts(d, i);
        if (!isInsertion) i--;
        x = rounds[d - 1][i];
        y = x - (2 * i - d + 1);
        edits.push(isInsertion ? [x, x, y, y + 1] : [x, x + 1, y, y]);
      }
      return edits.reverse();
    }
  }
  return null;
}
