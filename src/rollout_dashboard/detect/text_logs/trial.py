"""A candidate split as the real reader reads it, and the weights of what speaks for it."""

from __future__ import annotations

import io
import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...renderer.dashboard_lib.files.record import Record
from ...renderer.dashboard_lib.files.text_log.reader import LogReader
from ...renderer.dashboard_lib.files.text_log.split import Split
from ..ranking.texts import transcript_of
from .authorship import (
    MAYBE_BY_THE_SCRIPT,
)
from .candidate import Candidate
from .excerpts import Excerpt
from .marks import Kind
from .roles import LabelRole, label_role

# Each feature is between 0 and 1.
WEIGHTS = {
    "a field is named as the model's text": 3,
    "a field is named as the prompt": 2,
    "a field is named as a score": 1.5,
    "the model's text is prose that varies": 2,
    "every sample has each label once": 4,
    "samples are set apart by a rule, a banner or a header": 1,
    "the script, not the model, wrote its start": 3,
    "its start announces a sample at a step": 1,
    "it finds as many samples as any split": 4,
    "it finds more than a few": 1.5,
    "it keeps as many fields as any split": 0.5,
    "labels are turns of a conversation": 3,
    "the model's text comes before its prompt": -1.5,
    "its start also matches lines of other kinds": -5,
    "its labels are in few of the texts that rules set apart": -8,
    "it cuts up the one text that a banner opens in each file": -8,
    "it loses texts that another split finds": -3,
    "a counter in the log numbers its siblings": 3,
    "its last score has no text under it": -2,
    "labels are left above the first sample": -2.5,
    "a caption is left above the text": -2,
    "rules are left inside the text": -2,
}


_RECORDS = 180


@dataclass
class Trial:
    """A candidate, and what came of it."""

    candidate: Candidate
    records: list[dict[str, Any]] = field(default_factory=list)
    file_of: list[str] = field(default_factory=list)
    bytes_read: int = 0
    lines_read: list[range] = field(default_factory=list)  # in each excerpt, up to its last record
    is_whole: bool = True
    output: str = ""  # the field that seems to hold the model's text
    margin: float = 0  # by how much that field leads the next
    features: dict[str, float] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)  # about its steps
    is_plainly_printed: bool = False  # the form of its start is a script's, whatever it says
    is_counted: bool = False  # a number in the log counts the samples
    is_numbered: bool = False  # its starts are like `Example 7:`, and count up throughout
    opens_its_files: bool = False  # each begins with a sample's start
    is_weak: bool = False  # worth offering, but a source only for want of anything better

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.features.items())

    @cached_property
    def names(self) -> list[str]:
        """Of the fields in its records."""
        return list({name: None for record in self.records for name, _ in _leaves(record)})

    @cached_property
    def density(self) -> float:
        """The model's texts for each byte. A conversation has one for each of its turns."""
        said = [
            m
            for r in self.records
            for m in r.get("messages", ())
            if "turns" in self.candidate.entry
        ]
        turns = sum(message["role"] == "assistant" for message in said)
        return max(1, turns or len(self.outputs())) / max(1, self.bytes_read)

    @property
    def is_named(self) -> bool:
        """Whether the labels themselves say that these are a model's samples."""
        if len(self.records) == 1 and len(self.candidate.labels) < 2:
            return False  # it may be the file's heading
        named = [name for name, value in self.features.items() if " named " in name and value]
        return self.features["a field is named as the model's text"] == 1 or len(named) > 1

    @property
    def has_prompt(self) -> bool:
        return bool(self.features["a field is named as the prompt"])

    @property
    def has_score(self) -> bool:
        return bool(self.features["a field is named as a score"])

    @property
    def authorship(self) -> float:
        """Near 1 if the script wrote the line that starts each sample."""
        return self.features["the script, not the model, wrote its start"]

    @property
    def is_unmistakable(self) -> bool:
        """Whether the split is beyond what a model would write within one answer."""
        if self.candidate.entry.get("holds") == "chat":
            return True
        start = self.candidate.start
        is_long_rule = start and start.kind in (Kind.RULE, Kind.BANNER) and len(start.example) > 9
        is_long_rule = is_long_rule and not self.candidate.is_bare
        return bool(is_long_rule or (self.is_named and label_role(self.output) is LabelRole.OUTPUT))

    @property
    def is_bare_between_rules(self) -> bool:
        """Whether its samples are prose with no labels, each under a line of the script's."""
        is_prose = self.features["the model's text is prose that varies"] > 0.6
        is_apart = (
            self.authorship > MAYBE_BY_THE_SCRIPT and "skip_empty" not in self.candidate.entry
        )
        return is_prose and is_apart and self.output == "text"

    @property
    def holds_transcripts(self) -> bool:
        """Whether its texts are whole conversations in a chat template."""
        some = self.outputs()[:12]
        return sum(bool(transcript_of(text)) for text in some) * 2 > len(some)

    def outputs(self) -> list[str]:
        return [_as_text(value) for r in self.records if (value := r.get(self.output))]


def read_excerpts(excerpts: list[Excerpt], candidate: Candidate) -> Trial:
    """Raises ValueError if the candidate is no valid `text_log`."""
    trial, split = Trial(candidate), Split(candidate.entry | {"convert": None})
    most = max(16, _RECORDS // len(excerpts))
    for excerpt in excerpts:
        items = LogReader(io.BytesIO(excerpt.data), split)
        records = list(itertools.islice((i for i in items if isinstance(i, Record)), most + 1))
        is_cut = len(records) > most or not excerpt.is_tail
        size = records[-1].start if len(records) > most else len(excerpt.data)
        trial.bytes_read += round(size * excerpt.stretch)
        if is_cut and records and records[0].start < records[-1].start:
            records = [record for record in records if record.start < records[-1].start]
        if split.from_top and not excerpt.is_head:
            records = records[1:]
        trial.records += [record.value for record in records]
        lines = [record.line or 1 for record in records] or [1]
        trial.lines_read.append(range(lines[0] - 1, lines[-1] - 1))
        trial.file_of += [excerpt.file] * len(records)
        trial.is_whole = trial.is_whole and not is_cut
    return trial


def _leaves(record: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    """A printed object may hold its samples further down."""
    found: list[tuple[str, Any]] = []
    for name, value in record.items():
        inner = value[0] if isinstance(value, list) and value else value
        if isinstance(inner, dict) and "role" not in inner and prefix.count(".") < 2:
            found += [(prefix + name, None), *_leaves(inner, f"{prefix}{name}.")]
        else:
            found.append((prefix + name, value))
    return found


def texts_by_field(records: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The texts of each field that most records have."""
    texts: dict[str, list[str]] = {}
    for record in records:
        for name, value in _leaves(record):
            if text := _as_text(value):
                texts.setdefault(name, []).append(text)

    def is_usual(name: str) -> bool:
        # A model that has collapsed writes nothing, but its label is still printed.
        is_output = label_role(name) is LabelRole.OUTPUT and len(texts[name]) > 2
        count = sum(name in record for record in records) if is_output else 0
        return max(count, len(texts[name])) * 2 >= len(records)

    return {name: values for name, values in texts.items() if is_usual(name)}


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_as_text, value)))
    if isinstance(value, dict):
        return _as_text(value.get("content"))
    return value if isinstance(value, str) else ""


def overlap(one: Trial, other: Trial) -> bool:
    """Whether most of one's texts open as some text of the other does."""
    texts = {text[:60] for text in other.outputs()}
    return sum(text[:60] in texts for text in one.outputs()) > len(one.outputs()) / 2
