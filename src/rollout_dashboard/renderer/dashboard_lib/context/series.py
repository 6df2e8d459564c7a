"""One metric's points in bounded memory."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, MutableSequence, Sequence
from typing import Any, NamedTuple

POINTS_SHOWN = 1_000
_EXACT_POINTS = 2_000  # a series up to this long keeps every point
_RECENT_POINTS = 100  # a longer one keeps these, so that late rows can find their place
_MOST_BUCKETS = 480


class Bucket(NamedTuple):
    """A summary of consecutive points."""

    first_x: float
    last_x: float
    size: float
    total: float
    low_x: float
    low: float
    high_x: float
    high: float


_WIDTH = len(Bucket._fields)


class Tail(NamedTuple):
    """What `Series.cut_after` took away."""

    buckets: array[float]
    xs: list[float]
    ys: Sequence[float]


class Series:
    """Points in order of x. The older part of a long series is kept as buckets.

    Consecutive values at one x all stay. A value at an x that the run had already left replaces
    the earlier one.
    """

    def __init__(self, *, exact: bool = False) -> None:
        """`exact`: keep every point, however many."""
        self._exact = exact
        self._buckets = array("d")  # the fields of each Bucket in turn
        self._bucket_size = 16
        self._first: tuple[float, float] | None = None  # known once it is inside a bucket
        self._xs: list[float] = []
        # An array while every point is kept, which saves 24 MB on 500 series. Then a quicker list.
        self._ys: MutableSequence[float] = array("d")
        self._latest_x: float | None = None  # of the point that was logged last
        self._out_of_order = 0

    def __len__(self) -> int:
        return int(sum(self._buckets[2::_WIDTH])) + len(self._xs)

    @property
    def is_exact(self) -> bool:
        return not self._buckets

    @property
    def is_constant(self) -> bool:
        values = self.points().values()
        return len(self) > 1 and min(values) == max(values)

    @property
    def last_x(self) -> float:
        return self._xs[-1] if self._xs else self._bucketed_to

    @property
    def _bucketed_to(self) -> float:
        return self._buckets[1 - _WIDTH] if self._buckets else float("-inf")

    def first_repeated(self, xs: Sequence[float]) -> float | None:
        """The first of these ascending xs to which the series would be going back."""
        last_x = self.last_x
        for x in xs:
            if x > last_x:
                break
            at = bisect_left(self._xs, x)
            if x != self._latest_x and (x <= self._bucketed_to or self._xs[at] == x):
                return x
        return None

    def extend(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        """Add finite points whose xs ascend."""
        late = bisect_right(xs, self.last_x)
        for at in range(late):
            self._insert(xs[at], ys[at])
        self._xs += xs[late:] if late else xs
        self._ys.extend(ys[late:] if late else ys)
        self._latest_x = xs[-1]
        if self._buckets or (len(self._xs) > _EXACT_POINTS and self._may_summarise()):
            self._summarise()

    def cut_after(self, x: float) -> Tail:
        """Take away the points beyond `x`. A bucket that holds `x` goes whole."""
        at, bucket = bisect_right(self._xs, x), bisect_left(self._buckets[1::_WIDTH], x) * _WIDTH
        tail = Tail(self._buckets[bucket:], self._xs[at:], self._ys[at:])
        del self._buckets[bucket:], self._xs[at:], self._ys[at:]
        return tail

    def restore(self, tail: Tail) -> None:
        """Undo `cut_after`."""
        self._buckets += tail.buckets
        bucketed = bisect_right(self._xs, self._bucketed_to)
        del self._xs[:bucketed], self._ys[:bucketed]
        if tail.xs:
            self.extend(tail.xs, tail.ys)

    def points(self) -> dict[float, float]:
        """The logged points that are still known, by x: all of them if `is_exact`."""
        return dict(self._known_points(list(self._each_bucket())))

    def shown(self) -> dict[str, Any]:
        """`x` and `y` for a chart, and `points`: how many there were before thinning.

        Thinning keeps the ends and each stretch's extremes. Their average says nothing of the
        series, so `means` then has the `x`, mean `y` and number of points `n` of each stretch.
        """
        count = len(self)
        if self.is_exact and count <= POINTS_SHOWN:
            return {"x": _whole(self._xs), "y": list(map(float, self._ys)), "points": count}
        buckets = list(self._each_bucket())
        size = self._bucket_size if buckets else -(-count // _MOST_BUCKETS)
        size = max(size, -(-len(self._xs) // (POINTS_SHOWN // 2 - 1 - len(buckets))))
        buckets += (
            Bucket(*_summary(self._xs, self._ys[at : at + size], at))
            for at in range(0, len(self._xs), size)
        )
        first = [self._first] if self._buckets and self._first else [(self._xs[0], self._ys[0])]
        last = [(self._xs[-1], self._ys[-1])] if self._xs else []
        kept = dict.fromkeys([*first, *_extremes(buckets), *last])
        return {
            "x": _whole([x for x, _ in kept]),
            "y": [float(y) for _, y in kept],
            "points": count,
            "means": {
                "x": _whole([_middle(bucket) for bucket in buckets]),
                "y": [min(b.high, max(b.low, b.total / b.size)) for b in buckets],
                "n": [int(bucket.size) for bucket in buckets],
            },
        }

    def _known_points(self, buckets: list[Bucket]) -> Iterator[tuple[float, float]]:
        if buckets and self._first:
            yield self._first
        yield from _extremes(buckets)
        yield from zip(self._xs, self._ys, strict=True)

    def _insert(self, x: float, y: float) -> None:
        if x < self._bucketed_to:
            return  # `first_repeated` reports such an x, and the caller cuts before adding it
        high = bisect_right(self._xs, x)
        low = high if x == self._latest_x else bisect_left(self._xs, x)
        self._out_of_order += low == high and len(self._xs) - high > _RECENT_POINTS
        del self._xs[low:high], self._ys[low:high]
        self._xs.insert(low, x)
        self._ys.insert(low, y)
        self._latest_x = x

    def _may_summarise(self) -> bool:
        """An unsorted file may yet put a point anywhere, and a bucket cannot take one in."""
        return not self._exact and self._out_of_order * 10 < len(self._xs)

    def _summarise(self) -> None:
        if not self._buckets:
            self._first, self._ys = (self._xs[0], self._ys[0]), list(self._ys)
        xs, ys, at = self._xs, self._ys, 0
        while (end := at + self._bucket_size) <= len(xs) - _RECENT_POINTS:
            self._buckets.fromlist(_summary(xs, ys[at:end], at))
            at = end
            if len(self._buckets) >= _MOST_BUCKETS * _WIDTH:
                self._halve()
        del xs[:at], ys[:at]

    def _halve(self) -> None:
        """Join the buckets in pairs."""
        first_x, last_x, size, total, low_x, low, high_x, high = (
            self._buckets[field::_WIDTH].tolist() for field in range(_WIDTH)
        )
        joined: list[float] = []
        for a in range(0, len(size) - 1, 2):
            b = a + 1
            lower, higher = b if low[b] < low[a] else a, b if high[b] > high[a] else a
            joined += first_x[a], last_x[b], size[a] + size[b], total[a] + total[b]
            joined += low_x[lower], low[lower], high_x[higher], high[higher]
        self._buckets = array("d", joined) + self._buckets[2 * len(joined) :]
        self._bucket_size *= 2

    def _each_bucket(self) -> Iterator[Bucket]:
        return (
            Bucket(*self._buckets[at : at + _WIDTH]) for at in range(0, len(self._buckets), _WIDTH)
        )


def _summary(xs: list[float], ys: Sequence[float], start: int) -> list[float]:
    """The fields of the Bucket for `ys`, whose xs are those from `start` on."""
    size, low, high = len(ys), min(ys), max(ys)
    low_x, high_x = xs[start + ys.index(low)], xs[start + ys.index(high)]
    return [xs[start], xs[start + size - 1], size, sum(ys, 0.0), low_x, low, high_x, high]


def _extremes(buckets: list[Bucket]) -> Iterator[tuple[float, float]]:
    for bucket in buckets:
        yield from sorted([(bucket.low_x, bucket.low), (bucket.high_x, bucket.high)])


def _middle(bucket: Bucket) -> float:
    middle = bucket.first_x / 2 + bucket.last_x / 2
    return middle // 1 if bucket.first_x % 1 == bucket.last_x % 1 == 0 else middle


def _whole(xs: list[float]) -> list[float]:
    return [int(x) if x % 1 == 0 else x for x in xs]
