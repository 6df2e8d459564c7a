"""Score a candidate split by the records that the real reader makes of it."""

from __future__ import annotations

import io
import itertools
import math
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from ...renderer.dashboard_lib.files.record import Record
from ...renderer.dashboard_lib.files.text_log.reader import LogReader
from ...renderer.dashboard_lib.files.text_log.split import Split
from ..ranking.texts import transcript_of
from ..signals import path_signals
from .authorship import (
    BY_THE_SCRIPT,
    COUNTS_SAMPLES,
    MAYBE_BY_THE_SCRIPT,
    Counting,
    authorship,
    counting,
    files_opened,
)
from .candidate import Candidate
from .ends import is_metrics_line
from .excerpts import Excerpt, Log
from .labels import is_counter
from .marks import Kind, Mark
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
    "it finds as many samples as any split": 4,
    "it finds more than a few": 1.5,
    "it keeps as many fields as any split": 0.5,
    "labels are turns of a conversation": 3,
    "the model's text comes before its prompt": -1.5,
    "its start also matches lines of other kinds": -5,
    "its labels are in few of the texts that rules set apart": -8,
    "a counter in the log numbers its siblings": 3,
    "its last score has no text under it": -2,
    "labels are left above the first sample": -3,
    "rules are left inside the text": -2,
}
FEW_SAMPLES = 8  # so few labelled ones may be what the model wrote within bare ones
_RECORDS = 180
_RULE_INSIDE = re.compile(r"\n([-=*~#_])\1{7,}[^|\n]*\n")
_LOG_LINE = re.compile(
    r"\d\d:\d\d:\d\d|\b(?:INFO|WARNING|DEBUG|ERROR)\b|\wWarning|Traceback|File \".*\", line"
    r"|/\w+/[\w.-]+/|(?i:\b(?:loss|epoch|lr|acc|accuracy|cuda|gpu|rank|batch)\b\W{0,4}\d)"
    r"|^\W*[\w ./()-]{1,40}[:=] *\S+$|^\s*\(\w+\): |^\s*\|"
)
_PATH_OR_OBJECT = re.compile(
    r"(?s)(?=.*[a-z]{2})[\w.~:=-]*[/\\][\w./\\=-]*|[A-Z]:\\[^\n]*"
    r"|(?:torch\.Size|tensor)\(.*|<[\w.]+ .* at 0x\w+>"
)
_WORD = re.compile(r"[^\W\d_]{2,}")
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af\u0e00-\u0e7f]")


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
    is_counted: bool = False  # a number in the log counts the samples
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
        return max(1, len(self.outputs())) / max(1, self.bytes_read)

    @property
    def is_named(self) -> bool:
        """Whether the labels themselves say that these are a model's samples."""
        if len(self.records) == 1 and len(self.candidate.labels) < 2:
            return False  # it may be the file's heading
        named = [name for name, value in self.features.items() if " named " in name and value]
        return self.features["a field is named as the model's text"] == 1 or len(named) > 1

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


def promise(candidate: Candidate) -> float:
    """A rough score from the labels alone, which decides who is worth reading."""
    marks = [*candidate.labels, *filter(None, [candidate.start])]
    roles = {mark.role for mark in marks}
    is_apart = not candidate.start or candidate.start.kind is not Kind.LABEL
    named = (
        3 * (LabelRole.OUTPUT in roles)
        + 2 * (LabelRole.PROMPT in roles)
        + (LabelRole.SCORE in roles)
    )
    if "holds" in candidate.entry or (candidate.meanings and not candidate.start):
        named += 9 if candidate.start is None else 3
    return (named + is_apart + math.log1p(candidate.blocks)) * candidate.regularity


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


def weigh(trial: Trial, log: Log) -> bool:
    """Fill in the features that a trial has by itself. False if it holds no samples."""
    candidate, texts = trial.candidate, _texts(trial.records)
    roles = {n: label_role(candidate.meanings.get(n, n.rpartition(".")[2])) for n in trial.names}
    named = {LabelRole.OUTPUT: 1.0, LabelRole.MAYBE_OUTPUT: 0.4}
    possible = [
        n for n in texts if roles[n] not in (LabelRole.PROMPT, LabelRole.REFERENCE, LabelRole.SCORE)
    ]
    if not possible:
        return False
    prompts = [name for name in texts if roles[name] is LabelRole.PROMPT]
    prose = {name: prose_share(texts[name]) for name in possible}
    likelihood = {
        name: named.get(roles[name], 0)
        * (0.6 if len(texts[name][0]) < 20 > len(texts[name][-1]) else 1)
        + prose[name]
        + 0.5 * _changes(texts[name])
        - 0.3 * (name.lower() == "solution")  # as often the expected one
        + 0.2 * (not prompts and len(possible) == 2 and name == possible[-1])  # a reply comes last
        + 0.3 * ("raw" in name.lower().split())  # beside a cleaned form of it
        for name in possible
    }
    output, *others = sorted(possible, key=lambda name: -likelihood[name])
    trial.margin = likelihood[output] - (likelihood[others[0]] if others else 0)
    trial.output = output.partition(".")[0]
    prompt = next(iter(prompts), None)
    order, start, values = list(roles), candidate.start, texts[output]
    is_apart = start is None or start.kind is not Kind.LABEL or "\n" in candidate.entry["start"][0]
    is_short_rule = start is not None and start.kind is Kind.RULE and len(start.example) < 5
    trial.features = {
        "a field is named as the model's text": 0
        if output == "text"
        else named.get(roles[output], 0),
        "a field is named as the prompt": bool(prompt),
        "a field is named as a score": LabelRole.SCORE in roles.values(),
        "the model's text is prose that varies": prose[output],
        "every sample has each label once": candidate.regularity,
        "samples are set apart by a rule, a banner or a header": _apartness(
            candidate, is_apart, is_short_rule
        ),
        "it finds more than a few": min(1, math.log(len(values), 8)),
        "labels are turns of a conversation": "turns" in candidate.entry,
        "the model's text comes before its prompt": bool(prompt)
        and order.index(output) < order.index(prompt or output),
        "its start also matches lines of other kinds": _matches_other_labels(candidate, log),
        "a counter in the log numbers its siblings": any(
            is_counter(log, m)
            for m in candidate.labels
            if m.example in candidate.entry.get("repeated", [])
        ),
        "its last score has no text under it": output == "text"
        and LabelRole.SCORE in roles.values()
        and trial.is_whole
        and not trial.records[-1].get("text"),
        "labels are left above the first sample": min(1, candidate.orphans),
        "rules are left inside the text": sum(bool(_RULE_INSIDE.search(v)) for v in values)
        / len(values),
    }
    trial.opens_its_files = files_opened(candidate, log) > 0
    trial.is_counted = bool(trial.features["a counter in the log numbers its siblings"]) or (
        counting(candidate, log) in (Counting.RISES, Counting.CYCLES)
        and not is_metrics_line(log.lines[candidate.places[0]])
        and log.is_named_for_outputs
    )
    by_script = 1 if trial.is_named else authorship(candidate, log)
    trial.features["the script, not the model, wrote its start"] = by_script
    return _is_accepted(trial, values, prose[output], log)


def _is_accepted(trial: Trial, values: list[str], prose: float, log: Log) -> bool:
    """Whether a trial may hold samples. Marks it as weak if little says that it does."""
    candidate, features = trial.candidate, trial.features
    has_score = features["a field is named as a score"]
    is_for_outputs = log.is_named_for_outputs
    is_varied = len(set(values)) > max(2, len(values) / 3) and not any(map(_is_path, values))
    is_plausible = is_varied and prose > (0.15 if is_for_outputs else 0.5)
    if _holds_samples(trial, values, prose, log):
        is_labelled = (
            has_score or features["a field is named as the prompt"] or len(candidate.labels) > 1
        )
        is_unproven = candidate.is_bare and not (is_for_outputs or has_score)
        trial.is_weak = is_unproven or (
            trial.authorship < MAYBE_BY_THE_SCRIPT
            and not is_labelled
            and not features["a field is named as the model's text"]
        )
        return not trial.is_weak or trial.authorship > 0
    trial.is_weak = not (is_for_outputs and trial.authorship >= BY_THE_SCRIPT)
    return is_plausible and trial.authorship >= MAYBE_BY_THE_SCRIPT


def compare(trials: list[Trial]) -> None:
    """Add the features that depend on the other trials, and put the best first."""
    for trial in trials:
        rivals = [other for other in trials if other.is_named or not trial.is_named]
        if trial.features["a field is named as the prompt"] and not trial.is_weak:
            rivals = [other for other in rivals if not other.is_weak]
        # What a model writes recurs more often than the script's lines, and is no finer split.
        densest = max(o.density for o in rivals if o.authorship > trial.authorship - 0.3)
        widest = max(len(other.names) for other in rivals)
        trial.features["it finds as many samples as any split"] = max(
            0, 1 + math.log(trial.density / densest, 30)
        )
        ruled = (other for other in trials if other.is_bare_between_rules)
        trial.features["its labels are in few of the texts that rules set apart"] = any(
            other.density > 10 * trial.density
            and (other.is_unmistakable or len(trial.records) <= FEW_SAMPLES)
            for other in ruled
        )
        trial.features["it keeps as many fields as any split"] = len(trial.names) / widest
    trials.sort(key=lambda trial: -round(trial.score, 2))


def _matches_other_labels(candidate: Candidate, log: Log) -> bool:
    """`[Sample 3]` alone would also start a sample at each `[Sample 3] Prediction:`."""
    start = candidate.start
    if not start or start.kind is not Kind.LABEL or "\n" in candidate.entry["start"][0]:
        return False
    longer = (shape for shape in log.places if shape.startswith(f"{start.shape} "))
    named = (shape for shape in longer if log.examples[shape].role is not LabelRole.NONE)
    return sum(len(log.places[shape]) for shape in named) > len(log.places[start.shape]) / 2


def _apartness(candidate: Candidate, is_apart: bool, is_short_rule: bool) -> float:
    """A label under a rule is surer than a rule alone, and models write short rules themselves."""
    if candidate.start and candidate.start.kind is Kind.RULE:
        return 0 if is_short_rule else -0.1 if candidate.labels else 0.9
    return 0.3 * is_apart if candidate.labels else 0.8


def _holds_samples(trial: Trial, values: list[str], prose: float, log: Log) -> bool:
    features, candidate = trial.features, trial.candidate
    has_prompt = features["a field is named as the prompt"]
    has_score = features["a field is named as a score"]
    is_output = features["a field is named as the model's text"] == 1
    if candidate.regularity < 0.5 or sum(map(_is_path, values)) > len(values) / 2:
        return False
    if candidate.entry.get("holds") == "chat":
        return len(set(values)) > 2 and sum(map(bool, map(transcript_of, values))) > len(values) / 2
    if candidate.is_bare_sequence:
        return len(set(values)) > 2 and prose > 0.5
    if is_output and has_prompt:
        return True
    if not is_output and len(candidate.labels) > 2 * len(values):
        return False  # a few long stretches, such as restarts of a job, have much in common
    if len(values) < 3 or len(set(values)) < 2:
        return is_output and prose > 0.5 and len(trial.output.split()) < 3
    if is_output or (
        features["a field is named as the model's text"] and (has_prompt or has_score)
    ):
        return prose > 0.15 or bool(has_score or has_prompt) or _has_reference(trial)
    start = candidate.start
    is_wordy = start and start.kind in (Kind.HEADER, Kind.LABEL) and start.role is LabelRole.NONE
    is_in_pairs = len(candidate.labels) > 1 and candidate.regularity == 1 and len(values) > 7
    is_vouched_for = is_in_pairs and prose > 0.7 and bool(path_signals(log.excerpts[0].file))
    if is_wordy and not (has_score or has_prompt or is_vouched_for or _counts_samples(start, log)):
        return False  # prose too has lines that open with a word and a number, or a colon
    tag = next((mark.example for mark in candidate.labels if mark.name == trial.output), None)
    if tag and any(mark.example.startswith(f"{tag} ") for mark in candidate.labels):
        return False  # such as `[trainer]`, which opens all kinds of message
    share = sum(len(repr(record).encode()) for record in trial.records) / trial.bytes_read
    is_message = log.timestamps == "messages" if trial.output == "text" else bool(log.timestamps)
    if is_message and not has_score and (trial.output == "text" or not _has_worded_prompt(trial)):
        return False  # a logger's own messages, unless something says otherwise
    return prose > 0.5 and (share > (0.2 if has_score else 0.5) or bool(has_prompt))


def _counts_samples(start: Mark | None, log: Log) -> bool:
    """Whether it is like `Example 12`. A model's own `Step 1:` keeps starting again."""
    if not start or not COUNTS_SAMPLES.search(start.name):
        return False
    found = (re.search(r"\d{1,9}", log.lines[line]) for line in log.places[start.shape])
    numbers = [int(number[0]) for number in found if number]
    falls = sum(b < a for a, b in itertools.pairwise(numbers))
    return "step" not in start.name.lower() or falls <= len(numbers) / 20


def _changes(values: list[str]) -> float:
    """Siblings are printed one after another: their texts differ, and their reference does not."""
    return sum(a != b for a, b in itertools.pairwise(values)) / max(1, len(values) - 1)


def _has_worded_prompt(trial: Trial) -> bool:
    """`Training on task: 'add_01'` names a task, and is no prompt."""
    prompts = (
        v for name, v in _texts(trial.records).items() if label_role(name) is LabelRole.PROMPT
    )
    return any(prose_share(values) > 0.2 for values in prompts)


def _has_reference(trial: Trial) -> bool:
    return any(label_role(name) is LabelRole.REFERENCE for name in trial.names)


def _is_path(text: str) -> bool:
    return len(text) < 2000 and bool(_PATH_OR_OBJECT.fullmatch(text))


@lru_cache(maxsize=8192)  # every candidate split meets the same lines
def _is_log_line(line: str) -> bool:
    return bool(_LOG_LINE.search(line))


def is_log_text(text: str) -> bool:
    """Whether a text opens as a log's own message does."""
    line = text.partition("\n")[0]
    return " " in line and (_is_log_line(line) or bool(re.search(r"= *[\d.]+ m?s\b", line)))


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


def _texts(records: list[dict[str, Any]]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for record in records:
        for name, value in _leaves(record):
            if text := _as_text(value):
                texts.setdefault(name, []).append(text)
    return {name: values for name, values in texts.items() if len(values) * 2 >= len(records)}


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(filter(None, map(_as_text, value)))
    if isinstance(value, dict):
        return _as_text(value.get("content"))
    return value if isinstance(value, str) else ""


def prose_share(values: list[str]) -> float:
    """Near 1 for sentences that differ from sample to sample; near 0 for a log's own messages."""
    some = [value[:600] for value in values[:: len(values) // 40 + 1]]
    lines = [line for value in some for line in value.split("\n") if line.strip()]
    own = sum(len(line) for line in lines if not _is_log_line(line)) / max(1, sum(map(len, lines)))
    words = [len(_WORD.findall(value)) + len(_WIDE.findall(value)) / 2 for value in some]
    wordiness = sum(min(1, count / 10) for count in words) / len(some)
    variety = len({re.sub(r"[\d.]+", "", value) for value in some}) / len(some)
    return (
        own**2
        * wordiness
        * min(1, 0.1 + 2 * variety if variety * len(some) > 1 or len(some) == 1 else 0.3)
    )


def overlap(one: Trial, other: Trial) -> bool:
    """Whether most of one's texts open as some text of the other does."""
    texts = {text[:60] for text in other.outputs()}
    return sum(text[:60] in texts for text in one.outputs()) > len(one.outputs()) / 2
