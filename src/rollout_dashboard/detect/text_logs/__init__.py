"""Find the samples that a script printed into a log, by letting candidate splits compete.

`excerpts` reads a part of the log, and `marks` says what each line might be. `splits` lists the
possible starts, `blocks` proposes a `text_log` for each, and `evidence` scores what the reader
makes of it. `steps` looks for the training step, and `doubts` for what
the winner may have got wrong.
`fields` hands the winner's records to the ranking that every other file goes through.
"""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...renderer.dashboard_lib.files.streams import without_compression
from ...renderer.dashboard_lib.files.text_log.converting import END_TOKEN
from ...renderer.dashboard_lib.files.text_log.reader import NAMED_STEP
from ...renderer.dashboard_lib.files.text_log.split import STEP_SLOT
from .authorship import BY_THE_SCRIPT
from .bare_starts import bare_candidates
from .candidate import Candidate
from .chats import chat_candidate
from .doubts import left_out, split_doubts, step_doubts
from .ends import is_notice
from .evidence import FEW_SAMPLES, Trial, compare, overlap, promise, read_excerpts, weigh
from .excerpts import Log, conversion_for, excerpts_of
from .roles import LabelRole, label_role
from .sequences import sequence_candidate
from .splits import candidates
from .steps import step_keys

_LOG_NAME = re.compile(
    r"(?i)(?:\.(?:logs?|txt|text|out|err|stdout|stderr|md|html?|[oe]?\d[\w-]*"
    r"|(?:result|output|pred|sample|gen|eval)s?)|^[^.]+)$"
)
_DOCUMENTS = re.compile(
    r"(?i)readme|licen[cs]e|changelog|contributing|notice|requirements|makefile"
)
_MOST_TRIED, _MOST_KINDS, _MOST_RIVALS = 9, 3, 2


@dataclass
class LogSplit:
    """One kind of sample in a family of logs."""

    best: Trial
    rivals: list[Trial]  # other splits of the same samples, the best first
    doubts: list[str]
    is_weak: bool  # no split gives more than a little evidence of samples

    @property
    def description(self) -> str:
        """How it is split, and where its steps come from, for a sentence."""
        entry = self.best.candidate.entry
        words = f"split {self.best.candidate.description}"
        if "step" in entry:
            side = "below" if entry.get("step_is_below") else "above"
            marker = re.sub(r"(\W)\1{3,}", "", entry["step"]).replace(STEP_SLOT, "N").strip(". ")
            return f"{words}, with steps from the nearest {marker!r} {side}"
        return f"{words}, with steps from the progress bar" if "progress_bar" in entry else words


def may_be_log(path: str) -> bool:
    name = without_compression(path).rpartition("/")[2]
    return bool(_LOG_NAME.search(name)) and not _DOCUMENTS.match(name)


def find_splits(root: Path, files: list[str]) -> list[LogSplit]:
    """A split for each kind of sample in these logs. Empty if they hold none."""
    excerpts = excerpts_of(root, files)
    log = Log(excerpts, conversion_for(excerpts))
    ranked = _ranked(log)
    is_split = bool(ranked) and (ranked[0].is_named or ranked[0].authorship >= BY_THE_SCRIPT)
    if not is_split and not log.conversion and _has_tokens_within_lines(log):
        again = Log(excerpts, "end tokens")
        if others := [
            t for t in _ranked(again) if any(map(END_TOKEN.match, t.candidate.entry["start"]))
        ]:
            log, ranked = again, others
    if ranked and (by_line := _by_line(log, ranked[0])):
        ranked.insert(0, by_line)
    kinds: list[Trial] = []
    for trial in ranked:
        if not kinds or (
            len(kinds) < _MOST_KINDS
            and not trial.is_weak
            and all(_is_apart(trial, k) for k in kinds)
        ):
            kinds.append(trial)
    found = []
    for trial in kinds:
        others = [other for other in kinds if other is not trial]
        rivals = [t for t in ranked if t not in kinds and not any(overlap(t, k) for k in others)]
        rivals = [rival for rival in rivals if _differs(rival, trial)][:_MOST_RIVALS]
        completed = [_completed(log, t, others) for t in (trial, *rivals)]
        doubts = split_doubts(trial, rivals) + completed[0].doubts
        doubts += left_out(log, trial, ranked) if len(kinds) == 1 else []
        is_weak = all(other.is_weak for other in ranked)
        found.append(
            LogSplit(completed[0], completed[1:], doubts + step_doubts(completed[0]), is_weak)
        )
    return found


def _ranked(log: Log) -> list[Trial]:
    """Labelled splits, and unless their names settle it, the others too."""
    ranked = _tried(log, sorted(candidates(log), key=promise, reverse=True)[:_MOST_TRIED])
    best = ranked[0] if ranked and not ranked[0].is_weak else None
    is_sure = best is not None and (best.is_named or best.is_unmistakable)
    if best and best.holds_transcripts:  # sure only if a label marks where each begins
        is_sure = best.output != "text"
    if not is_sure and (chat := chat_candidate(log)) and (chats := _tried(log, [chat])):
        return chats
    if not best and (sequences := sequence_candidate(log)):
        ranked = _tried(log, [sequences]) or ranked
    if not (best and best.is_named and len(best.records) > FEW_SAMPLES):
        ranked = _tried(log, list(bare_candidates(log)), ranked)
    return ranked


def _by_line(log: Log, trial: Trial) -> Trial | None:
    """A model's texts differ in length. Blocks that all have as many long lines are lists."""
    blocks = [list(filter(str.strip, text.split("\n"))) for text in trial.outputs()]
    if trial.output != "text" or len(blocks) < 3 or "holds" in trial.candidate.entry:
        return None
    count, times = Counter(map(len, blocks)).most_common(1)[0]
    lines = [line.lstrip() for block in blocks for line in block]
    are_texts = all(line[0] != "<" for line in lines) and sum(
        len(line) > 30 for line in lines
    ) >= 0.95 * len(lines)
    if count < 3 or times < len(blocks) - len(blocks) // 10 or not are_texts:
        return None
    candidate = replace(trial.candidate, entry=trial.candidate.entry | {"each": "line"})
    return _read_again(log, replace(trial, candidate=candidate))


def _read_again(log: Log, trial: Trial) -> Trial:
    """With the records that its entry now gives."""
    again = read_excerpts(log.excerpts, trial.candidate)
    read = ("records", "file_of", "lines_read", "bytes_read", "is_whole")
    return replace(trial, **{name: getattr(again, name) for name in read})


def _has_tokens_within_lines(log: Log) -> bool:
    tokens = (line for line in log.lines if END_TOKEN.search(line))
    return sum(len(END_TOKEN.findall(line)) for line in tokens if len(line) > 24) > 2


def _tried(log: Log, proposed: list[Candidate], earlier: Sequence[Trial] = ()) -> list[Trial]:
    """Those that give samples, and the earlier trials, the best first."""
    trials = {repr(trial.candidate.entry): trial for trial in earlier}
    shared = {"timestamps": log.timestamps, "prefix": log.prefix, "convert": log.conversion}
    for candidate in proposed:
        candidate.entry |= {key: value for key, value in shared.items() if value}
        with contextlib.suppress(ValueError):
            if candidate.regularity >= 0.5 and weigh(
                trial := read_excerpts(log.excerpts, candidate), log
            ):
                trials.setdefault(repr(candidate.entry), trial)
    ranked = list(trials.values())
    compare(ranked)
    return ranked


def _completed(log: Log, trial: Trial, others: list[Trial]) -> Trial:
    """With its steps, and ending where another kind of sample begins."""
    entry: dict[str, Any] = trial.candidate.entry
    before = dict(entry)
    if ends := [start for other in others for start in other.candidate.entry["start"]]:
        entry["end"] = list(dict.fromkeys([*entry.get("end", []), *ends]))
    if entry["start"] and not any(map(NAMED_STEP.fullmatch, trial.records[0])):
        keys, trial.doubts = step_keys(log, entry, "\n".join(trial.outputs()))
        entry |= keys
    if trial.output == "text" and (remarks := _remarks(trial)):
        entry |= {"end": [*entry.get("end", []), *remarks], "skip_empty": True}
    again = trial if entry == before else _read_again(log, trial)
    return (
        again if again.records else replace(trial, candidate=replace(trial.candidate, entry=before))
    )


def _remarks(trial: Trial) -> list[str]:
    """The openings of the first and last bare texts, where they are a heading or a summary."""
    texts = [str(record.get("text", "")) for record in trial.records]
    if len(texts) < 4 or not all(texts):
        return []
    edges = dict.fromkeys(range(len(texts))[n] for n in (0, 1, -2, -1))
    remarks = [texts[n] for n in edges if is_notice(texts[n])]
    if sum(map(is_notice, texts)) > len(remarks):
        return []
    return [text.partition("\n")[0].partition("{")[0][:80] for text in remarks]


def _is_apart(trial: Trial, kind: Trial) -> bool:
    """Whether these are samples of another kind, such as an evaluation's among the training's."""
    labels = {mark.shape for mark in kind.candidate.labels}
    has_own_output = label_role(trial.output) is LabelRole.OUTPUT and not any(
        mark.shape in labels for mark in trial.candidate.labels if mark.name == trial.output
    )
    is_sure = trial.candidate.regularity > 0.8 and len(trial.records) > 2 and kind.is_named
    has_own_start = not trial.candidate.start or trial.candidate.start.shape not in labels
    has_prompt = trial.features["a field is named as the prompt"]
    openings = tuple(mark.example for mark in trial.candidate.labels)
    texts = ("\n".join(map(str, record.values())) for record in kind.records)
    if sum(all(label in text for label in openings) for text in texts) * 2 > len(kind.records):
        return False  # a part of most samples, such as a task's examples or a made-up dialogue
    return bool(has_own_output and is_sure and has_own_start and has_prompt)


def _differs(rival: Trial, best: Trial) -> bool:
    return rival.records != best.records
