"""A bounded part of some logs, cleaned and marked line by line."""

from __future__ import annotations

import io
import itertools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from ...renderer.dashboard_lib.files.containers import is_seekable
from ...renderer.dashboard_lib.files.streams import open_stored, open_utf8
from ...renderer.dashboard_lib.files.text_log.cleaning import LOGGER_PREFIX, cleaned, decoded
from ...renderer.dashboard_lib.files.text_log.converting import converted
from ...renderer.dashboard_lib.files.text_log.notebook_output import (
    NOTEBOOK,
    is_notebook,
    open_printed,
)
from ...renderer.dashboard_lib.files.text_log.split import MESSAGE_START, prefix_pattern
from ..names import words
from ..sample import size_of, spread, with_largest
from ..signals import OUTPUT_FILES
from .condensing import condensed
from .marks import Kind, Mark, marks_of, without_varying_values
from .paired_labels import paired_labels, qualified_labels
from .prefixes import shared_prefix
from .roles import LabelRole

_BYTES = 450_000
_FILES, _SMALL_FILES = 3, 16
_MOST_LINES = 7_500
_MOST_CONDENSED = 8 << 20
BEGINS_A_SEQUENCE = re.compile(r"<(?:\|(?:bos|begin_of_text|startoftext)\||bos|s)>")
_SAMPLE_WORDS = re.compile(
    rb"(?:esponse|ompletion|eneration|RESPONSE|OMPLETION)s?[]:]|\xe2\x94\x8f|\n"
    + BEGINS_A_SEQUENCE.pattern.encode()
)
OPENS_A_TURN = re.compile(
    r"(?:<\|im_start\|>|<start_of_turn>)\w+|<\|start_header_id\|>\w+<\|end_header_id\|>"
    r"|<｜(?:User|Assistant)｜>|<\|(?:system|user|prompter|assistant)\|>|\[/?INST\]"
    r"|^(?:system|user|assistant)$|^A chat [^\n]{0,300} USER:"
)
_TURN_TOKEN = re.compile(
    rf"{OPENS_A_TURN.pattern}|(?P<end><\|(?:im_end|eot_id|end)\|>|<end_of_turn>)"
)
_STEP = re.compile(
    r"(?i)(?=[gsiurec])(?<![a-z])(global[ _]?step|step|iteration|iter|update|round|epoch"
    r"|(?<=[#=-] )checkpoint)s? {0,16}\W{0,3} {0,12}(\d{1,9})(?![\d.]?\d)"
)
_OF_TRAINING = re.compile(
    r"(?i)(?<![a-z])(?:(?:loss|reward|score|advantage)s?\W{1,4}\d|(?:grpo|ppo|dpo|sft|train\w*|diversity)(?![a-z]))"
)
_OPENS_A_PAGE = re.compile(
    rb"(?i)\W{0,9}<(?:!doctype html|html|head|body|table|h1|div|style|meta)\b"
)
# Not `text`, `bash` or `json`, under which people paste what a script printed.
_CODE_FENCE = re.compile(r"```(?:python|py|c|cpp|java|js|jsx|javascript|rust|go|sql|verilog)\s*")
_PROBES, _PROBE_BYTES = 24, 1 << 17


@dataclass
class Excerpt:
    file: str
    data: bytes
    is_head: bool
    is_tail: bool
    stretch: float = 1  # bytes as stored for each byte of `data`


class Log:
    """The lines of some excerpts, end to end. Each excerpt is a `part`, a range of lines."""

    def __init__(self, excerpts: list[Excerpt], conversion: str | None = None) -> None:
        self.conversion = conversion
        self.excerpts = [_as_converted(excerpt, conversion) for excerpt in excerpts]
        texts = [cleaned(decoded(excerpt.data)) for excerpt in self.excerpts]
        self.prefix = shared_prefix(texts)
        if self.prefix:
            texts = [cleaned(text, prefix=prefix_pattern(self.prefix)) for text in texts]
        self.timestamps = _timestamps(texts)
        self.lines: list[str] = []
        self.parts: list[range] = []
        for text in texts:
            lines = (cleaned(text, self.timestamps) if self.timestamps else text).split("\n")[1:]
            self.parts.append(range(len(self.lines), len(self.lines) + len(lines)))
            self.lines += lines
        self.marks: list[list[Mark]] = []  # for each line: how it opens, then labels within it
        self.places: dict[str, list[int]] = defaultdict(list)  # the lines of each shape
        self.examples: dict[str, Mark] = {}
        known: dict[str, list[Mark]] = {"": []}
        for line in self.lines:
            if (marks := known.get(line)) is None:
                marks = known[line] = marks_of(line)
            self.marks.append(marks)
        self.marks = without_varying_values(self.marks)
        labels = (m for marks in self.marks for m in marks if m.kind is not Kind.HEADER)
        outputs = Counter(mark.shape for mark in labels if mark.role is LabelRole.OUTPUT)
        for number, marks in paired_labels(self.lines, max(outputs.values(), default=0)).items():
            self.marks[number] = marks
        general = qualified_labels(Counter(marks[0] for marks in self.marks if marks))
        for number, marks in enumerate(self.marks):
            if marks and marks[0] in general:
                shared = general[marks[0]]
                self.examples[shared.shape] = shared
                marks = self.marks[number] = [shared._replace(example=marks[0].example), *marks[1:]]
            for mark in marks:
                self.places[mark.shape].append(number)
                self.examples.setdefault(mark.shape, mark)
        self._unmark(
            _lines_in_prompts(self.lines)
            | set(filter(self._may_be_code, _lines_in_code(self.lines)))
        )

    def _may_be_code(self, line: int) -> bool:
        """A prompt may open a block that the reply closes, with the script's labels in between."""
        is_code = self.lines[line].startswith((" ", "\t", "def ", "class "))
        return is_code and not self.lines[line].lstrip()[:1].isupper()

    def _unmark(self, quoted: set[int]) -> None:
        """Forget the labels that a prompt's own wording, or quoted code, accounts for."""
        for shape in {mark.shape for line in quoted for mark in self.marks[line]}:
            others = [line for line in self.places[shape] if line not in quoted]
            if len(others) < len(self.places[shape]) / 3:
                for line in self.places.pop(shape):
                    self.marks[line] = [mark for mark in self.marks[line] if mark.shape != shape]
                del self.examples[shape]

    @cached_property
    def is_named_for_outputs(self) -> bool:
        """Such as `samples/a.txt`, but not `results.txt` (scores) or `output.log` (a console)."""
        parts = self.excerpts[0].file.split("/")[-2:]
        named = {word for part in parts for word in words(part)} & OUTPUT_FILES - {"result"}
        is_console = parts[-1].endswith((".log", ".out"))
        return bool(named - {"output"} if is_console else named)

    @cached_property
    def mentions_training(self) -> bool:
        """Whether the log, or its path, has a loss, a reward or the name of a method."""
        texts = (self.excerpts[0].file, *(line[:200] for line in self.lines))
        return any(map(_OF_TRAINING.search, texts))

    @cached_property
    def step_mentions(self) -> list[tuple[int, str, list[re.Match[str]]]]:
        """Each line that has words such as `step 40`: its number, its text, and those words."""
        found = []
        for number, line in enumerate(self.lines):
            lower = line[:1000].lower()
            if any(map(lower.__contains__, ("step", "iter", "update", "round", "epoch", "checkp"))):
                text = line[:1000].lstrip(MESSAGE_START)
                found.append((number, text, list(itertools.islice(_STEP.finditer(text), 3))))
        return found

    def above(self, line: int) -> int | None:
        """The nearest line above that is not blank."""
        return next((n for n in range(line - 1, max(line - 7, -1), -1) if self.has_text(n)), None)

    def below(self, line: int) -> int | None:
        """The nearest line below that is not blank."""
        return next(filter(self.has_text, range(line + 1, min(line + 7, len(self.lines)))), None)

    def has_text(self, line: int) -> bool:
        return bool(self.lines[line].strip())


def conversion_for(excerpts: list[Excerpt]) -> str | None:
    """The `convert` without which these files have no lines to speak of."""
    if excerpts and is_notebook(excerpts[0].file):
        return NOTEBOOK
    head = excerpts[0].data if excerpts else b""
    if _OPENS_A_PAGE.match(head):
        return "html"
    has_returns = head.count(b"\r") > 3 + 20 * head.count(b"\n") and b"%|" not in head
    return "carriage returns" if has_returns else None


def _as_converted(excerpt: Excerpt, conversion: str | None) -> Excerpt:
    if conversion in (None, NOTEBOOK):  # a notebook is converted before it is cut
        return excerpt
    data = converted(excerpt.data, conversion)
    return replace(excerpt, data=data, stretch=len(excerpt.data) / max(1, len(data)))


def _lines_in_prompts(lines: list[str]) -> set[int]:
    """The lines that begin inside a system or user turn of a chat template."""
    inside: set[int] = set()
    opened = None
    for number, line in enumerate(lines):
        for token in _TURN_TOKEN.finditer(line) if "<" in line else ():
            if token["end"] and opened is not None:
                inside.update(range(opened + 1, number + 1))
            opened = number if "user" in token[0] or "system" in token[0] else None
    return inside


def _lines_in_code(lines: list[str]) -> set[int]:
    """The lines of closed code blocks. A reply that was cut short leaves its block open."""
    inside: set[int] = set()
    opened = None
    for number, line in enumerate(lines):
        if line.startswith("```"):
            if opened is not None and line.rstrip() == "```":
                inside.update(range(opened + 1, number))
            opened = number if _CODE_FENCE.fullmatch(line) else None
    return inside


def _timestamps(texts: list[str]) -> str | None:
    """Whether a logger's prefix is on every line, or only where a message begins."""
    counts = Counter[str]()
    for text in texts:
        counts["prefixed"] += len(LOGGER_PREFIX.findall(text))
        counts["lines"] += len(re.findall(r"\n[^\n]", text))
        counts["levels"] += len(re.findall(r"\b(?:INFO|DEBUG)\b", text))
    if counts["prefixed"] < max(3, counts["lines"] / 200):
        return None
    is_stamped = counts["prefixed"] > 0.95 * counts["lines"] > 2 * counts["levels"]
    return "lines" if is_stamped else "messages"


def excerpts_of(root: Path, files: list[str]) -> list[Excerpt]:
    """Small files whole; of a large one its head, its tail and a place where samples seem to be."""
    chosen = spread(files, _SMALL_FILES)
    if sum(size_of(root / file) for file in chosen) > _BYTES:
        chosen = spread(files, _FILES)
    chosen = with_largest(root, files, chosen)
    found: list[Excerpt] = []
    for file in chosen:
        try:
            share = _BYTES // min(len(chosen), _FILES)
            found += (_notebook_excerpts if is_notebook(file) else _excerpts)(root, file, share)
        except Exception:  # each decompressor has errors of its own; sampling reports them
            continue
    return [excerpt for excerpt in found if _is_text(excerpt.data)]


def _notebook_excerpts(root: Path, file: str, budget: int) -> list[Excerpt]:
    with open_printed(root / file) as stream:
        data = stream.read()
    if len(data) <= budget and data.count(b"\n") <= _MOST_LINES:
        parts = [Excerpt(file, data, True, True)]
    elif sparse := _condensed_excerpt(root / file, file, data[:budget]):
        parts = [sparse]
    else:
        parts = _head_middle_and_tail(io.BytesIO(data), file, len(data), budget)
    stored = size_of(root / file) / max(1, len(data))
    return [replace(part, stretch=part.stretch * stored) for part in parts]


def _excerpts(root: Path, file: str, budget: int) -> list[Excerpt]:
    path, most_lines = root / file, _MOST_LINES * budget // _BYTES
    with open_utf8(path) as stream:
        head = stream.read(budget + 1)
    if len(head) <= budget and head.count(b"\n") <= most_lines:
        return [Excerpt(file, head, True, True)]
    if conversion_for([whole := Excerpt(file, head, True, False)]):
        return [whole]
    if sparse := _condensed_excerpt(path, file, head):
        return [sparse]
    if not is_seekable(path):
        return [Excerpt(file, _first_lines(head, most_lines), True, False)]
    with open_stored(path) as stream:
        return _head_middle_and_tail(stream, file, size_of(path), budget)


def _head_middle_and_tail(stream: IO[bytes], file: str, size: int, budget: int) -> list[Excerpt]:
    budget, most_lines = budget // 3, _MOST_LINES * budget // _BYTES // 3
    head = _first_lines(stream.read(budget), most_lines)
    stream.seek(max(len(head), size - budget))
    tail = b"\n".join(stream.read(budget).split(b"\n")[1:][-most_lines:])
    room = size - len(head) - len(tail)
    middle = len(head) + max(0, room - budget) // 2
    for probe in range(_PROBES):  # samples may be printed rarely, or only by the evaluation
        at = stream.seek(len(head) + room * ((probe + _PROBES // 2) % _PROBES) // _PROBES)
        if found := _SAMPLE_WORDS.search(stream.read(min(_PROBE_BYTES, size - len(tail) - at))):
            middle = max(len(head), at + found.start() - budget // 16)
            break
    stream.seek(middle)
    data = stream.read(max(0, min(budget, size - len(tail) - middle))).partition(b"\n")[2]
    return [
        Excerpt(file, head, True, False),
        Excerpt(file, _first_lines(data, most_lines), False, False),
        Excerpt(file, tail, False, True),
    ]


def _condensed_excerpt(path: Path, file: str, head: bytes) -> Excerpt | None:
    """Megabytes of a log in no more than the room of `head`, if they are that routine."""
    if len(condensed(head)) > len(head) / 4:
        return None
    with open_printed(path) as stream:
        data = stream.read(_MOST_CONDENSED + 1)
    if len(data) > _MOST_CONDENSED:
        return None  # its samples may all come later, where the probes find them
    short = condensed(data)
    is_short = 0 < len(short) <= len(head) and short.count(b"\n") <= _MOST_LINES
    return Excerpt(file, short, True, True, len(data) / len(short)) if is_short else None


def _first_lines(data: bytes, most: int) -> bytes:
    return b"".join(line + b"\n" for line in data.split(b"\n", most)[:-1])


def _is_text(data: bytes) -> bool:
    head = data[:4096].decode(errors="replace")
    return bool(data.strip()) and head.count("\ufffd") <= len(head) / 5
