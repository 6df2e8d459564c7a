/** The table grouped by a column: a mean with its interval, or counts of a text column's values. */

import { follow, get } from "../../api.js";
import { extent, scale } from "../../axes.js";
import { meanTitle } from "../../column_picker.js";
import { fill, h, refill } from "../../dom.js";
import { count, number, percent, plural, rounded, score, taskText } from "../../format.js";
import { noMatch } from "../../no_match.js";
import { empty, failure, link, partial } from "../../parts.js";
import { and, columnTerm } from "../../query.js";
import { toRollouts } from "../../state.js";
import { table } from "../../table.js";

/** @import { Child } from "../../dom.js" */
/** @import { Progress } from "../../types.js" */

/**
 * @typedef {Record<"rollouts" | "known" | "groups", number>
 *   & {mean: number | null, interval: number[] | null}} Estimate
 * @typedef {Estimate & {value: any, query: string | null, low?: number, prompt?: string}} Slice
 * @typedef {Progress & {by: Slice[], by_total: number, all: Estimate}} Grouped
 * @typedef {{q: string, by: string, of: string, type?: string}} Grouping `type` is that of `of`
 */

const MOST_VALUES = 2000;
const MOST_COUNTED = 8;

/**
 * @param {HTMLElement} root
 * @param {Grouping} grouping
 * @param {(tally: Child) => void} report
 * @param {AbortSignal} signal
 */
export function mountGrouped(root, grouping, report, signal) {
  const { q, by, of, type } = grouping;
  const [summary, body] = [h("p.grouped-summary"), h("div", empty("Counting…"))];
  fill(root, h("div.grouped", summary, body));
  /** @type {ReturnType<typeof meansTable> | undefined} */
  let means;

  /** @param {Grouped} answer */
  function show(answer) {
    const isCut = answer.by_total > answer.by.length;
    const cut = isCut && ` · the ${count(answer.by.length)} largest of ${count(answer.by_total)}`;
    report([plural(answer.all.rollouts, "rollout"), cut, " ", partial(answer)]);
    if (!answer.by.length) {
      fill(summary);
      if (answer.complete) showNoMatch();
    } else if (type === "text") {
      refill(summary, !isCut && agreement(answer.by, grouping));
      refill(body, countsTable(answer.by, grouping));
    } else {
      refill(summary, overall(answer.all, grouping));
      means ??= meansTable(grouping);
      means.update(answer.by);
      if (!means.element.isConnected) fill(body, means.element);
    }
  }

  async function showNoMatch() {
    const listed = await get("rollouts", { q, limit: 1 }, signal).catch(() => null);
    fill(body, noMatch(q, listed?.suggestions));
  }

  const question = type === "text" ? { by: `${by},${of}`, of: "chars" } : { by, of, prompts: 1 };
  const params = () => ({ q, ...question, limit: MOST_VALUES });
  follow("grouped", params, show, { signal, fail: (error) => fill(body, failure(error)) });
}

/**
 * A link that lists some rollouts in the table. Plain text where no query selects them.
 * @param {string | null} q
 * @param {Child} text
 * @param {string} [sort]
 */
function listing(q, text, sort) {
  return q === null
    ? text
    : link(toRollouts(q, { by: null, of: null, ...(sort && { sort }) }), text);
}

/** @param {unknown} value */
function label(value) {
  const text = value === null ? "(none)" : `${value}`;
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return h(
    "span.grouped-value.ellipsis",
    { title: text, class: value === null && "muted" },
    isFraction ? Number(value.toPrecision(6)) : text,
  );
}

/** @param {Grouping} grouping */
function formatOf({ type }) {
  /** @param {number | null} value */
  const any = (value) => (Math.abs(value ?? 0) >= 10 ? rounded(value) : score(value));
  return type === "boolean" ? percent : any;
}

/**
 * @param {Estimate} all
 * @param {Grouping} grouping
 */
function overall({ mean, interval, known }, grouping) {
  if (mean === null) return `No matching rollout has a value of ${grouping.of}.`;
  const format = formatOf(grouping);
  return [
    `${meanTitle({ name: grouping.of, type: grouping.type })} is `,
    h("b", format(mean)),
    interval && ` (${interval.map(format).join(" to ")})`,
    ` over all ${count(known)} that have it. Intervals count a group of siblings once.`,
  ];
}

/** @param {Grouping} grouping */
function meansTable(grouping) {
  const { by, of, type } = grouping;
  const format = formatOf(grouping);
  let place = scale([0, 1], [0, 100]);
  /** @param {Slice} slice */
  const behindMean = ({ query, mean }) =>
    type === "boolean"
      ? listing(query && and(query, columnTerm(of, true)), format(mean))
      : listing(query, format(mean), `-${of}`);
  /** @param {Slice} slice */
  const whisker = ({ mean, interval }) => {
    if (mean === null) return null;
    const [low, high] = (interval ?? [mean, mean]).map((end) =>
      Math.max(0, Math.min(100, place(end))),
    );
    const style = { "--low": `${low}%`, "--high": `${high}%`, "--mean": `${place(mean)}%` };
    const text = interval ? interval.map(format).join(" to ") : "one group";
    return h("span.interval", h("span.muted.num", text), h("i", { style }));
  };
  const element = table({
    label: `${of} by ${by}`,
    rows: /** @type {Slice[]} */ ([]),
    columns: [
      {
        title: by,
        cell: (s) => listing(s.query, label(s.prompt ? taskText(s.value, s.prompt) : s.value)),
        sort: (s) => s.low ?? s.value,
      },
      {
        ...{ title: "rollouts", numeric: true },
        cell: (slice) => listing(slice.query, count(slice.rollouts)),
        sort: (slice) => slice.rollouts,
      },
      {
        ...{ title: "with a value", numeric: true },
        cell: ({ query, known }) =>
          listing(known ? query && and(query, hasValue(of)) : null, count(known)),
        sort: (slice) => slice.known,
      },
      {
        ...{ title: meanTitle({ name: of, type }).replace(/^./, (c) => c.toLowerCase()) },
        numeric: true,
        cell: (slice) => (slice.mean === null ? "–" : h("b", behindMean(slice))),
        sort: (slice) => slice.mean,
      },
      { title: "95% interval", cell: whisker },
    ],
  });
  /** @param {Slice[]} slices */
  const update = (slices) => {
    // The interval of two groups is so wide that it would squeeze all the others.
    const ends = slices.flatMap((s) => [s.mean, ...((s.groups > 2 && s.interval) || [])]);
    place = scale(type === "boolean" ? [0, 1] : extent(ends), [0, 100]);
    element.update(slices);
  };
  return { element, update };
}

/** @param {string} name a flag always has a value */
function hasValue(name) {
  return !name.startsWith("is:") && `-${columnTerm(name, null)}`;
}

/**
 * A row for each value of `by`, and a column for each of the commonest values of `of`.
 * @param {Slice[]} pairs
 * @param {Grouping} grouping
 */
function countsTable(pairs, { q, by, of }) {
  const rows = [...bySide(pairs, 0)];
  const counted = [...totals(pairs, 1)].sort((a, b) => b[1] - a[1]).map(([value]) => value);
  /** @typedef {(typeof rows)[0]} Line */
  /** @param {unknown} value */
  const column = (value) => {
    /** @param {Line} line */
    const pairOf = ([, own]) => own.find((pair) => pair.value[1] === value);
    /** @param {Line} line */
    const cell = (line) => {
      const pair = pairOf(line);
      if (!pair) return h("span.muted", "0");
      const share = h("span.muted.grouped-share", percent(pair.rollouts / size(line[1])));
      return listing(pair.query, [h("b", count(pair.rollouts)), " ", share]);
    };
    const title = value === null ? "(none)" : `${value}`.slice(0, 24);
    return {
      title,
      numeric: true,
      cell,
      sort: (/** @type {Line} */ l) => pairOf(l)?.rollouts ?? 0,
    };
  };
  /** @param {Line} line */
  const query = ([value]) => {
    const items = (by === "tag" || by === "tool") && value ? value.split(", ") : [value];
    return and(q, ...items.map((/** @type {any} */ item) => columnTerm(by, item)));
  };
  const left = counted.length - MOST_COUNTED;
  return [
    table({
      label: `${of} by ${by}`,
      rows,
      columns: [
        {
          title: by,
          cell: (line) => listing(query(line), label(line[0])),
          sort: ([value]) => value,
        },
        {
          ...{ title: "rollouts", numeric: true },
          cell: (line) => listing(query(line), count(size(line[1]))),
          sort: (line) => size(line[1]),
        },
        ...counted.slice(0, MOST_COUNTED).map(column),
      ],
    }),
    left > 0 && h("p.grouped-summary", `${plural(left, "rarer value")} of ${of} not shown.`),
  ];
}

/**
 * How often two columns hold the same value, if they use the same words.
 * @param {Slice[]} pairs
 * @param {Grouping} grouping
 */
function agreement(pairs, { by, of }) {
  const both = pairs
    .filter(({ value }) => !value.includes(null))
    .map((pair) => ({
      ...pair,
      value: pair.value.map((/** @type {unknown} */ v) => `${v}`.toLowerCase()),
    }));
  const [first, second, all] = [totals(both, 0), totals(both, 1), size(both)];
  const shared = [...first].filter(([value]) => second.has(value));
  if (!shared.length) return `Rollouts with each value of ${of}.`;
  const same = size(both.filter(({ value }) => value[0] === value[1]));
  const chance = shared.reduce(
    (sum, [value, n]) => sum + (n * (second.get(value) ?? 0)) / all ** 2,
    0,
  );
  const kappa = (same / all - chance) / (1 - chance);
  return [
    `${by} and ${of} agree on `,
    h("b", `${count(same)} of the ${count(all)}`),
    ` rollouts that have both (${percent(same / all)})`,
    chance < 1 ? `; Cohen's kappa is ${number(Number(kappa.toFixed(2)))}.` : ".",
  ];
}

/**
 * Rollouts by the first or second value of their pair.
 * @param {Slice[]} pairs
 * @param {number} side
 */
function totals(pairs, side) {
  return new Map([...bySide(pairs, side)].map(([value, own]) => [value, size(own)]));
}

/**
 * @param {Slice[]} pairs
 * @param {number} side
 */
function bySide(pairs, side) {
  /** @type {Map<any, Slice[]>} */
  const groups = new Map(pairs.map(({ value }) => [value[side], []]));
  for (const pair of pairs) groups.get(pair.value[side])?.push(pair);
  return groups;
}

/** @param {Slice[]} slices */
function size(slices) {
  return slices.reduce((sum, { rollouts }) => sum + rollouts, 0);
}
