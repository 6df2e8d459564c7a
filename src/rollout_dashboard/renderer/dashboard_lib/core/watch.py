"""Notice changes by polling, since network file systems send no events."""

from __future__ import annotations

import heapq
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_SHALLOWEST, _NEWEST = 100, 300
_SWEEP_SHARE = 0.005
# Some file systems keep whole seconds, so a second change may leave a fresh time as it was.
_CLOCK_TICK_NS = 2_000_000_000


class Pace:
    """Keeps a repeated task to a share of one core, however long it takes."""

    def __init__(self, share: float, least_seconds: float = 0) -> None:
        self._share, self._least = share, least_seconds
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def timing(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self._next = start + max(self._least, (time.monotonic() - start) / self._share)


class ModifiedTimes(Collection[str]):
    """The paths that existed when they were looked at. `items` has the missing ones too.

    Paths that are added together are kept as their common start and their ends. Harbor trials all
    have the same ends, so 20,000 of them take 5 MB, where a dict would take 30.
    """

    def __init__(self, times: Mapping[str, int | None] | None = None) -> None:
        self._groups: list[tuple[str, tuple[str, ...], tuple[int | None, ...]]] = []
        self._shared_ends: dict[tuple[str, ...], tuple[str, ...]] = {}
        self.add(times or {})

    def add(self, times: Mapping[str, int | None]) -> None:
        """Note these too. A path that is added twice is listed twice."""
        start = os.path.commonprefix(list(times))  # noqa: RUF071
        ends = tuple([path[len(start) :] for path in times])
        self._groups.append((start, self._shared_ends.setdefault(ends, ends), (*times.values(),)))

    def items(self) -> Iterator[tuple[str, int | None]]:
        """Each path with the time at which it was modified, or None if it was missing."""
        for start, ends, times in self._groups:
            yield from zip(map(start.__add__, ends), times, strict=True)

    def __iter__(self) -> Iterator[str]:
        return (path for path, ns in self.items() if ns is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, path: object) -> bool:
        return any(own == path for own in self)


class Watch:
    """Whether any path has changed since its time was noted.

    A run grows at its newest files and near its top, so those are checked every time. The rest
    are swept as often as costs next to nothing.
    """

    def __init__(self, root: Path, times: ModifiedTimes, noted_ns: int) -> None:
        self._root, self._times = root, times
        shallowest = heapq.nsmallest(
            _SHALLOWEST, times.items(), key=lambda item: (item[0].count("/"), len(item[0]))
        )
        newest = heapq.nlargest(_NEWEST, times.items(), key=lambda item: item[1] or 0)
        self._likely = {*shallowest, *newest}
        self._has_others = len(newest) == _NEWEST
        self._sweep = Pace(_SWEEP_SHARE)
        # The root's own time is no sign of life: `detect` and the first note change it too.
        self.written_ns = max((ns for path, ns in newest if path != "." and ns), default=0)
        newest_ns = max((ns for _, ns in newest if ns), default=0)
        is_fresh = abs(noted_ns - newest_ns) < _CLOCK_TICK_NS
        self._doubt_until = newest_ns + _CLOCK_TICK_NS if is_fresh else None

    def has_changed(self) -> bool:
        if self._doubt_until and time.time_ns() > self._doubt_until:
            return True
        if self._any_differs(self._likely):
            return True
        if not self._has_others or not self._sweep.is_due:
            return False
        with self._sweep.timing():
            return self._any_differs(self._times.items())

    def _any_differs(self, times: Iterable[tuple[str, int | None]]) -> bool:
        return any(modified_ns(f"{self._root}/{path}") != ns for path, ns in times)


def modified_ns(path: str | Path) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return None
