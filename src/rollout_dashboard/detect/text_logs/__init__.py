"""Find the samples that a script printed into a log, by letting candidate splits compete.

1. `excerpts` reads a part of the log, and `marks` says what each line might be.
2. `splits` lists the starts that labels suggest, and `bare_starts` those that only their form does.
3. `blocks` proposes a `text_log` for each start, and `trial` runs the real reader with it.
4. `evidence` scores the records, `authorship` the start, and `acceptance` says if they are samples.
5. `refining` gives the winner its steps, and `doubts` looks for what it may have got wrong.
6. `fields` hands its records to the ranking that every other file goes through.

`line_forms`, `form_slots` and `patterned` make a second reading from the form of recurring lines
alone, and `fuller_reading` chooses between the two.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...renderer.dashboard_lib.files.streams import without_compression
from ...renderer.dashboard_lib.files.text_log.converting import END_TOKEN
from ...renderer.dashboard_lib.files.text_log.split import STEP_SLOT
from .authorship import BY_THE_SCRIPT
from .bare_starts import bare_candidates, framed_candidates
from .candidate import Candidate
from .chats import chat_candidate
from .doubts import left_out, split_doubts, step_doubts
from .evidence import FEW_SAMPLES, compare, promise, weigh
from .excerpts import Log, conversion_for, excerpts_of
from .known import gpt2_candidate, zero_shot_cot_candidate
from .marks import Kind
from .refining import by_line, completed
from .roles import LabelRole, label_role
from .sequences import sequence_candidate
from .speakers import debate_candidate, spoken_candidate
from .splits import candidates
from .trial import Trial, overlap, read_excerpts

_LOG_NAME = re.compile(
    r"(?i)(?:\.(?:logs?|txt|text|out|err|stdout|stderr|md|html?|[oe]?\d[\w-]*"
    r"|(?:result|output|pred|sample|gen|eval)s?)|^[^.]+)$"
)
_DOCUMENTS = re.compile(
    r"(?i)readme|licen[cs]e|changelog|contributing|notice|requirements|makefile|copyright|ofl\."
)
_MOST_TRIED, _MOST_KINDS, _MOST_RIVALS = 9, 3, 2
_OPENING = 200


@dataclass
class LogSplit:
    """One kind of sample in a family of logs."""

    best: Trial
    rivals: list[Trial]  # other splits of the same samples, the best first
    doubts: list[str]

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


def log_of(root: Path, files: list[str]) -> Log:
    """A bounded part of these logs."""
    excerpts = excerpts_of(root, files)
    return Log(excerpts, conversion_for(excerpts))


def find_splits(log: Log) -> list[LogSplit]:
    """A split for each kind of sample in a log. Empty if it holds none."""
    log, ranked = _log_and_trials(log)
    if ranked and (listed := by_line(log, ranked[0])):
        ranked.insert(0, listed)
    kinds = ranked[:1]
    for trial in ranked[1:]:
        if len(kinds) < _MOST_KINDS and all(_is_apart(trial, kind) for kind in kinds):
            kinds.append(trial)
    found = []
    for trial in kinds:
        others = [other for other in kinds if other is not trial]
        rivals = [t for t in ranked if t not in kinds and not any(overlap(t, k) for k in others)]
        rivals = [rival for rival in rivals if rival.records != trial.records][:_MOST_RIVALS]
        best, *finished = (completed(log, t, others) for t in (trial, *rivals))
        doubts = [] if trial.candidate.is_certain else split_doubts(trial, rivals)
        doubts += best.doubts
        if len(kinds) == 1 or not trial.has_prompt:
            doubts += left_out(log, trial, ranked)
        found.append(LogSplit(best, finished, doubts + step_doubts(best)))
    return found


def _log_and_trials(log: Log) -> tuple[Log, list[Trial]]:
    """Where nothing else clearly splits a log, end tokens within its lines may."""
    ranked = _ranked(log)
    is_split = any(t.is_named or t.has_prompt or t.authorship >= BY_THE_SCRIPT for t in ranked[:1])
    tokens = sum(len(END_TOKEN.findall(line)) for line in log.lines if len(line) > 24)
    if is_split or log.conversion or tokens < 3:
        return log, ranked
    again = Log(log.excerpts, "end tokens")
    others = [t for t in _ranked(again) if any(map(END_TOKEN.match, t.candidate.entry["start"]))]
    return (again, others) if others else (log, ranked)


def _ranked(log: Log) -> list[Trial]:
    """Labelled splits, and unless their names settle it, the others too."""
    whole = spoken_candidate(log) or gpt2_candidate(log) or debate_candidate(log)
    whole = whole or zero_shot_cot_candidate(log)
    if whole and (trials := _tried(log, [whole])):
        return trials
    proposed = sorted(candidates(log), key=promise, reverse=True)
    # A model's made-up dialogues offer many labels, which must not crowd out the script's rule.
    ruled = (c for c in proposed[_MOST_TRIED:] if c.start and c.start.kind is Kind.RULE)
    ranked = _tried(log, [*proposed[:_MOST_TRIED], *islice(ruled, 1)])
    best = ranked[0] if ranked and not ranked[0].is_weak else None
    is_sure = best is not None and (best.is_named or best.is_unmistakable)
    if best and best.holds_transcripts:  # sure only if a label marks where each begins
        is_sure = best.output != "text"
    chat = chat_candidate(log)
    outputs = [mark for mark in best.candidate.labels if mark.name == best.output] if best else []
    if chat and outputs and chat.blocks > 3 * len(log.places[outputs[0].shape]):
        is_sure = False  # the labels are in few of the conversations, so a model wrote them
    if not is_sure and chat and (chats := _tried(log, [chat])):
        return chats
    if not best and (sequences := sequence_candidate(log)):
        ranked = _tried(log, [sequences]) or ranked
    if not (best and best.is_named and len(best.records) > FEW_SAMPLES):
        ranked = _tried(log, list(bare_candidates(log)), ranked)
    return ranked or _tried(log, list(framed_candidates(log)))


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


def _is_written_within(trial: Trial, kind: Trial) -> bool:
    """Whether its texts lie in replies that a score or the like closes, so the model wrote them."""
    names = [mark.name for mark in kind.candidate.labels]
    is_closed = kind.output in names[:-1]
    replies, texts = "\n".join(kind.outputs()), trial.outputs()
    inside = sum(text.partition("\n")[0][:_OPENING] in replies for text in texts)
    is_labelled_there = all(mark.example in replies for mark in trial.candidate.labels)
    return is_closed and is_labelled_there and inside > 0.8 * len(texts)


def _is_apart(trial: Trial, kind: Trial) -> bool:
    """Whether these are samples of another kind, such as an evaluation's among the training's."""
    labels = {mark.shape for mark in kind.candidate.labels}
    has_own_output = label_role(trial.output) is LabelRole.OUTPUT and not any(
        mark.shape in labels for mark in trial.candidate.labels if mark.name == trial.output
    )
    is_sure = trial.candidate.regularity > 0.8 and len(trial.records) > 2 and kind.is_named
    has_own_start = not trial.candidate.start or trial.candidate.start.shape not in labels
    openings = tuple(mark.example for mark in trial.candidate.labels)
    texts = ["\n".join(map(str, record.values())) for record in kind.records]
    if sum(all(label in text for label in openings) for text in texts) * 2 > len(kind.records):
        return False  # a part of most samples, such as a task's examples or a made-up dialogue
    if _is_written_within(trial, kind):
        return False
    return has_own_output and is_sure and has_own_start and trial.has_prompt and not trial.is_weak
