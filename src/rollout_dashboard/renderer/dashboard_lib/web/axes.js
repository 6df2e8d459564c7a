/** Scales and round tick values for charts. */

/**
 * The linear map from one interval to another. An empty interval maps to the middle.
 * @param {number[]} from
 * @param {number[]} to
 * @returns {(value: number) => number}
 */
export function scale([low, high], [start, end]) {
  if (low === high) return () => (start + end) / 2;
  return (value) => start + ((value - low) / (high - low)) * (end - start);
}

/**
 * The least and greatest of the numbers, or 0 and 1 if there are none.
 * @param {(number | null)[]} values
 */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value === null || !Number.isFinite(value)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low > high ? [0, 1] : [low, high];
}

/**
 * Round values that enclose an interval in about `wanted` strides.
 * @param {number[]} interval
 * @param {number} wanted
 * @param {number} [shortest] the least stride
 */
export function ticks([low, high], wanted, shortest = 0) {
  // Trainers log single-precision floats, whose last digits are noise.
  if (high - low <= 1e-6 * Math.abs(high)) {
    [low, high] = low === 0 ? [0, 1] : [Math.min(0, low), Math.max(0, high)];
  }
  const rough = (high - low) / Math.max(1, wanted);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => size >= 0.8 * rough);
  const stride = Math.max(shortest, round ?? rough);
  const [first, last] = [Math.floor(low / stride + 1e-9), Math.ceil(high / stride - 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, index) =>
    Number(((first + index) * stride).toPrecision(12)),
  );
}

/**
 * Evenly spaced ticks from among these, both ends included, with at most `most` gaps between them.
 * @param {number[]} all
 * @param {number} most
 */
export function thinned(all, most) {
  const gaps = all.length - 1;
  let stride = 1;
  while (stride < gaps && (gaps / stride > most || gaps % stride)) stride += 1;
  return all.filter((_, index) => index % stride === 0);
}

/**
 * The index of the value closest to `target`.
 * @param {number[]} ascending
 * @param {number} target
 */
export function nearest(ascending, target) {
  let [low, high] = [0, ascending.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (ascending[middle] < target) low = middle;
    else high = middle;
  }
  return target - ascending[low] <= ascending[high] - target ? low : high;
}
