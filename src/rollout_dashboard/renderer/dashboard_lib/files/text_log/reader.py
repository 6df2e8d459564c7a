"""Find the samples of a log, whole or by byte range, in bounded memory."""

from __future__ import annotations

import bisect
import io
import itertools
import re
import sys
from collections.abc import Generator, Iterator
from typing import IO, Any

from ...core import limits
from ...core.values import to_step
from ..record import ZERO_FILL, Problem, Record, zero_filled
from ..streams import read_bounded
from .cleaning import COLOUR, cleaned, decoded
from .converting import converted
from .samples import records_in
from .split import Split

_WINDOW = 1 << 18
_CONTEXT_BYTES = 1000
_LINES_OF_A_MARKER = 13  # three, with blank ones between
_STEP_REACH = 16 * limits.MB  # how far above a range its step's marker is looked for
NAMED_STEP = re.compile(r"(?:global[ _]|train(?:ing)?[ _])?step", re.IGNORECASE)


class _Window:
    """Whole lines of a log: as stored, and cleaned."""

    def __init__(self, data: bytes, split: Split, *, is_top: bool = False) -> None:
        self.data, self._split, self._is_top = data, split, is_top
        self._stored = decoded(data)
        self.text = cleaned(self._stored, split.timestamps, split.prefix)

    def starts(self) -> list[tuple[int, int, int]]:
        """Where each sample begins: its offset in the text, its line, its offset in the data."""
        if not self._split.start:
            return []
        places = [found.start() for found in self._split.start.finditer(self.text)]
        if self._is_top and self._split.from_top and places[:1] != [0]:
            first = places[0] if places else len(self.text)
            if (top := self._below_preamble(first)) < first:
                places.insert(0, top)
        lines = _line_numbers(self.text, places)
        lengths = [0, *itertools.accumulate(map(len, self.data.split(b"\n")))] if places else []
        return [(at, line, lengths[line] + line) for at, line in zip(places, lines, strict=True)]

    def _below_preamble(self, stop: int) -> int:
        found = self._split.preamble.search(self.text, 0, stop) if self._split.preamble else None
        return self.text.find("\n", found.end()) % (len(self.text) + 1) if found else 0

    def whole_samples(self, *, is_last: bool) -> tuple[list[tuple[int, int, int]], int]:
        """The starts that bound whole samples, and how many bytes need no second look."""
        starts, size = self.starts(), len(self.data)
        if is_last or (starts and size - starts[-1][2] > limits.SAMPLE_BYTES):
            return [*starts, (len(self.text), 0, size)], size
        settled = _before_last_lines(self.data)
        starts = [start for start in starts if start[2] <= settled]
        return starts, starts[-1][2] if starts else settled

    def steps(self) -> tuple[list[int], list[int]]:
        """The line of each step marker, and its step."""
        pattern = self._split.step or self._split.progress_bar
        text = self.text if self._split.step else self._stored
        found = list(pattern.finditer(text)) if pattern else []
        lines = _line_numbers(text, [marker.start(1) for marker in found])
        return [line - 1 for line in lines], [int(marker[1]) for marker in found]


def _line_numbers(text: str, places: list[int]) -> list[int]:
    gaps = itertools.pairwise([0, *places])
    return list(itertools.accumulate(text.count("\n", start, stop) for start, stop in gaps))


class LogReader:
    """Records of the samples that start in [start, end). `stream` must be at `start`, a line's.

    A record's span runs to the next sample's start. Lines are numbered from 1 at `start`. After
    iterating, `lines` is how many began in the range, and `stop` is where the last span ends.
    """

    def __init__(
        self, stream: IO[bytes], split: Split, start: int = 0, end: int | None = None
    ) -> None:
        self._stream, self._split = as_converted(stream, split), split
        self._end = sys.maxsize if end is None else end
        self._offset = self.stop = start  # of the window
        self._line = self.lines = 0
        self._step = _step_above(stream, split, start) if not split.step_is_below else None
        self._held: list[Record] = []  # until the step's marker, which is below them, is met

    def __iter__(self) -> Iterator[Record | Problem]:
        if not self._split.start:
            yield from self._whole_file()
            return
        data, error = b"", None
        while (self._offset < self._end or self._held) and not error:
            block, error = _read_lines(self._stream, max(_WINDOW, len(data)))
            window = _Window(data + block, self._split, is_top=self._offset == 0)
            done = yield from self._samples(window, is_last=not block or bool(error))
            self.lines += window.data.count(b"\n", 0, max(0, min(done, self._end - self._offset)))
            self._line += window.data.count(b"\n", 0, done)
            self._offset, data = self._offset + done, window.data[done:]
            if not block:
                break
            if self._held and self._offset - self._held[0].start > _STEP_REACH:
                yield from self._release(None)
        yield from self._release(None)
        if error:
            raise error

    def _samples(self, window: _Window, *, is_last: bool) -> Generator[Record | Problem, None, int]:
        """Yield the samples that are whole, and return how many bytes are done with."""
        bounds, done = window.whole_samples(is_last=is_last)
        step_lines, steps = window.steps()
        if steps:
            yield from self._release(steps[0])
        for (at, line, first), (stop, _, last) in itertools.pairwise(bounds):
            if self._offset + first >= self._end:
                break
            place = Record(None, 0, self._line + line + 1, self._offset + first, last - first)
            self.stop = self._offset + last
            if window.data.find(ZERO_FILL, first, last) >= 0:
                yield zero_filled(place.line)
            is_open = is_last and last == len(window.data)
            items = _items(window.text[at:stop], self._split, place, is_open=is_open)
            above = bisect.bisect_left(step_lines, line + self._split.header_lines)
            if not self._split.step_is_below:
                yield from _with_step(items, steps[above - 1] if above else self._step)
            elif above < len(steps):
                yield from _with_step(items, steps[above])
            else:
                self._held += [item for item in items if isinstance(item, Record)]
                yield from (item for item in items if isinstance(item, Problem))
        if steps and (above := bisect.bisect_left(step_lines, window.data.count(b"\n", 0, done))):
            self._step = steps[above - 1]
        return done

    def _release(self, step: int | None) -> list[Record]:
        held, self._held = self._held, []
        return _with_step(held, step)

    def _whole_file(self) -> Iterator[Record | Problem]:
        data = self._stream.read(limits.SAMPLE_BYTES + 1)
        if len(data) > limits.SAMPLE_BYTES:
            yield Problem("This file is too long for one sample. Give `text_log` a `start`.")
        elif data:
            window = _Window(data, self._split)
            items = _items(window.text, self._split, Record(None, 0, 1, 0, len(data)))
            steps = [] if self._split.sibling_ends else window.steps()[1]  # each has its own
            yield from _with_step(items, next(iter(steps), None))


def as_converted(stream: IO[bytes], split: Split) -> IO[bytes]:
    """The stream that the split's markers and a record's offsets refer to."""
    if not split.conversion:
        return stream
    return io.BytesIO(converted(read_bounded(stream), split.conversion))


def sample_records(data: bytes, start: int, split: Split) -> list[Record]:
    """Read again the sample whose span this is. Its step, which lies above it, is left out."""
    text = cleaned(decoded(data), split.timestamps, split.prefix)
    items = _items(text, split, Record(None, 0, None, start, len(data)))
    return [item for item in items if isinstance(item, Record)]


def printed_at(stream: IO[bytes], offset: int) -> dict[str, str]:
    """The log as stored, less its colours: a little `before` the line at `offset`, and `after`."""
    first = max(0, offset - _CONTEXT_BYTES)
    if stream.seekable():
        stream.seek(first)
    else:
        for left in range(first, 0, -limits.MB):
            stream.read(min(left, limits.MB))
    data = _read_lines(stream, offset - first + 16 * _CONTEXT_BYTES)[0][: limits.MB]
    line = data.rfind(b"\n", 0, offset - first) + 1
    before = data[:line].partition(b"\n")[2] if first else data[:line]
    return {"before": _as_shown(before), "after": _as_shown(data[line:])}


def _as_shown(data: bytes) -> str:
    return COLOUR.sub("", decoded(data)[1:]).replace("\r\n", "\n").replace("\r", "\n")


def last_sample_start(stream: IO[bytes], split: Split, start: int, size: int) -> int:
    """Where to read from again once the log has grown: its last sample may be unfinished."""
    reach = _WINDOW // 4
    while split.start:
        first, data = _lines_before(stream, size, min(reach, size - start), start)
        settled = _before_last_lines(data)
        window = _Window(data, split, is_top=first == 0)
        starts = [(line, at) for _, line, at in window.starts() if at <= settled]
        if split.step_is_below and reach <= limits.SAMPLE_BYTES:  # later samples await their step
            marker = max(window.steps()[0], default=-1)
            starts = [(line, at) for line, at in starts if line <= marker]
        if starts:
            return first + starts[-1][1]
        if reach >= size - start:
            break
        if reach > limits.SAMPLE_BYTES:
            return first + settled
        reach *= 4
    return start


def _items(text: str, split: Split, place: Record, *, is_open: bool = False) -> list[Any]:
    """`place` holds the sample's span and line."""
    try:
        found = records_in(text, split)
    except ValueError as error:
        return [Problem(f"{error} Correct or delete it.", place.line, waiting=is_open)]
    return [
        Record(fields, place.start + at, place.line, place.start, place.length)
        for at, fields in found
    ]


def _with_step(items: list[Any], step: int | None) -> list[Any]:
    """A sample that names its own step keeps it."""
    for item in items if step is not None else ():
        if isinstance(item, Record) and not names_its_step(item.value):
            item.value["step"] = step
    return items


def names_its_step(sample: dict[str, Any]) -> bool:
    """By a number. After `[Step 50]` as a label, the field `Step` holds the rest of that line."""
    return any(NAMED_STEP.fullmatch(k) and to_step(v) is not None for k, v in sample.items())


def _read_lines(stream: IO[bytes], size: int) -> tuple[bytes, Exception | None]:
    """About `size` bytes of whole lines; or what came before a failure, and the failure."""
    blocks: list[bytes] = []
    try:
        while size > 0 and (block := stream.read1(size)):  # type: ignore[attr-defined]
            blocks.append(block)
            size -= len(block)
        if blocks and not blocks[-1].endswith(b"\n"):
            blocks.append(stream.readline(limits.SAMPLE_BYTES))
    except Exception as error:  # each decompressor has errors of its own
        return b"".join(blocks), error
    return b"".join(blocks), None


def _before_last_lines(data: bytes) -> int:
    """The offset of the lines that may be the beginning of a marker."""
    at = len(data)
    for _ in range(_LINES_OF_A_MARKER):
        if (earlier := data.rfind(b"\n", 0, max(at - 1, 0)) + 1) < len(data) - limits.MB:
            break
        at = earlier
    return at


def _lines_before(stream: IO[bytes], stop: int, reach: int, floor: int = 0) -> tuple[int, bytes]:
    """The whole lines among the `reach` bytes before `stop`, and their offset."""
    first = stream.seek(max(floor, stop - reach))
    data = stream.read(stop - first)
    skipped = 0 if first == floor else data.find(b"\n") + 1 or len(data)
    return first + skipped, data[skipped:]


def _step_above(stream: IO[bytes], split: Split, start: int) -> int | None:
    steps: list[int] = []
    stop, reach = start, 1 << 14
    while (split.step or split.progress_bar) and not steps and 0 < stop > start - _STEP_REACH:
        first, data = _lines_before(stream, stop, reach)
        steps = _Window(data, split).steps()[1]
        stop, reach = first if data else stop - reach, min(reach * 4, 4 * limits.MB)
    if start:
        stream.seek(start)
    return steps[-1] if steps else None
