"""Reasons to be unsure of a log's split: close rivals, and what the split leaves unread."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from typing import Any

from ...renderer.dashboard_lib.files.text_log.reader import NAMED_STEP
from ...renderer.dashboard_lib.files.text_log.split import ANYWHERE, MESSAGE_START
from .chats import chat_candidate
from .ends import alike_banners, is_metrics_line
from .excerpts import Log
from .marks import SCORE_PAIR, Kind, Mark, marks_of, shape_of
from .prose import is_log_text, prose_share
from .roles import OUTPUT_ROLES, TEXT_ROLES, LabelRole, label_role
from .trial import Trial, overlap

_CLOSE = 0.4  # a different split that scores this near the best makes it unsure
_CLOSING = re.compile(r"(?:</\w+>| [-=*]{3,80})\s*$")
_LONG_LINE, _COMPARED = 80, 40


def left_out(log: Log, trial: Trial, ranked: list[Trial]) -> list[str]:
    """Doubts from checking the records against the log that they came from."""
    doubts = _unread_labels(log, trial)
    if not trial.candidate.entry["start"] and any(map(_has_many_paragraphs, trial.outputs())):
        is_bare = not trial.has_prompt
        doubts += ["Took each file as one sample, but it may hold several."] * is_bare
    if "holds" in trial.candidate.entry or not trial.candidate.start:
        return doubts
    if len(trial.records) < 3 and len(trial.candidate.labels) < 2:
        doubts.append("The split rests on one label that hardly recurs, so it may be a heading.")
    elif len(trial.records) < 3 and len(repr(trial.records)) < trial.bytes_read / 3:
        doubts.append("The labels hardly recur, and most of the log is not read.")
    if denser := next(
        (t for t in ranked if t.is_unmistakable and t.density > 3 * trial.density), None
    ):
        doubts.append(f"Split {denser.candidate.description}, the log has far more samples.")
    names = [mark.name for mark in trial.candidate.labels if mark.role in TEXT_ROLES]
    if name := next((name for name in names if names.count(name) > 2), None):
        doubts.append(
            f"Each sample has several kinds of {name!r} line, and may be several samples."
        )
    chats = None if trial.holds_transcripts else chat_candidate(log)
    if chats and chats.blocks > 2 * len(trial.candidate.places):
        doubts.append("The log has far more conversations in a chat template than samples.")
    if file := _file_without_samples(log, trial):
        doubts.append(f"{file} holds prose, but no sample was found in it.")
    if trial.candidate.orphans and not trial.is_named:
        doubts.append("Some labels stand above the first sample, so each may begin elsewhere.")
    elif trial.candidate.orphans and _has_a_stray_output(log, trial):
        doubts.append("Some labels stand above the first sample, so it may be cut off.")
    doubts += _unused_outputs(log, trial) or _left_inside(trial)
    doubts += [] if trial.candidate.orphans else _lost_outputs(log, trial)
    if trial.features["the model's text comes before its prompt"]:
        doubts.append("Each prompt was taken from below its reply, but may belong to the next one.")
    if trial.features["its last score has no text under it"]:
        doubts.append("The values above each text may belong to the text before them.")
    return doubts or _unread_prose(log, trial)


def _has_many_paragraphs(text: str) -> bool:
    return text.count("\n\n") > 8


def step_doubts(trial: Trial) -> list[str]:
    """A training step only rises within a file, unless a job was resumed from a checkpoint."""
    name = next(filter(NAMED_STEP.fullmatch, trial.names), "")
    pairs = zip(trial.file_of, (record.get(name) for record in trial.records), strict=True)
    steps = [(file, step) for file, step in pairs if isinstance(step, (int, float))]
    falls = [b for a, b in itertools.pairwise(steps) if a[0] == b[0] and b[1] < a[1]]
    if len(falls) > 1 or (falls and falls[0][1] <= steps[0][1]):
        return ["The steps rise and then fall, so they may count within an epoch or an episode."]
    return []


def _lost_outputs(log: Log, trial: Trial) -> list[str]:
    """Whether the model's label is printed more often than any sample accounts for."""
    mark = next((m for m in trial.candidate.labels if m.name == trial.output), None)
    if not mark or not trial.is_whole or "turns" in trial.candidate.entry:
        return []
    inside = sum(text.count(mark.example.strip()) for text in _texts(trial.records))
    lost = len(log.places.get(mark.shape, ())) - len(trial.records) - inside
    if alike_banners(log, trial.candidate.start):
        return []  # each sample is printed again under its other rewards
    return [f"{lost} of the lines like {mark.example.strip()!r} are in no sample."] * (lost > 0)


def _has_a_stray_output(log: Log, trial: Trial) -> bool:
    outputs = (mark for mark in trial.candidate.labels if mark.name == trial.output)
    return any(log.places[mark.shape][0] < trial.candidate.places[0] for mark in outputs)


def _file_without_samples(log: Log, trial: Trial) -> str | None:
    for part, excerpt in zip(log.parts, log.excerpts, strict=True):
        if excerpt.is_head and excerpt.is_tail and excerpt.file not in trial.file_of:
            text = "\n".join(log.lines[part.start : part.stop]).strip()
            if len(text) > 200 and prose_share([text]) > 0.6:
                return excerpt.file
    return None


def _unused_outputs(log: Log, trial: Trial) -> list[str]:
    """Signs that the model's texts are elsewhere, or that one sample holds several of them."""
    candidate, start = trial.candidate, trial.candidate.start
    samples = len(candidate.places)
    used = {mark.shape.strip() for mark in [*candidate.labels, *filter(None, [start])]}
    is_bare = trial.output == "text"
    for mark in log.examples.values():
        count, is_numbered = len(log.places[mark.shape]), "0" in mark.shape
        if (
            mark.shape.strip() in used
            or mark.role not in OUTPUT_ROLES
            or mark.shape.startswith(ANYWHERE)
        ):
            continue
        is_tag = any(other.startswith(mark.shape.strip()) for other in used)
        if is_numbered and not is_tag and count >= max(5, 1.5 * samples):
            return [f"Lines like {mark.example.strip()!r} may each begin a sample."]
        is_twin = (
            mark.role is LabelRole.OUTPUT and mark.name.split()[-1:] == trial.output.split()[-1:]
        )
        is_telling = is_twin and (count > max(2, samples / 10) or _is_outside(trial, mark))
        if is_telling and not is_bare and mark.kind is Kind.LABEL:
            return [f"Lines like {mark.example.strip()!r} may hold more of the model's texts."]
        if is_bare and mark.role is LabelRole.OUTPUT and 0.8 * samples <= count > 2:
            return [f"Lines like {mark.example.strip()!r} may hold the model's text."]
    if len(trial.outputs()) < 0.7 * len(trial.records) - 1 and "turns" not in candidate.entry:
        return [f"Many samples have nothing under {trial.output!r}."]
    if is_bare and start and start.kind is Kind.LABEL and start.role is LabelRole.REFERENCE:
        return [f"Took the unlabelled text under {start.example.strip()!r} as the model's."]
    return []


def _is_outside(trial: Trial, mark: Mark) -> bool:
    """Whether a label is in no sample, as that of one trial answer after the training."""
    label = mark.example.strip()
    return trial.is_whole and not any(label in text for text in _texts(trial.records))


def _left_inside(trial: Trial) -> list[str]:
    """Whether most texts still hold a line that a script would print and a model hardly."""
    texts = trial.outputs()[:40]
    counts, examples = Counter[str](), dict[str, str]()
    for text in texts if len(texts) > 2 and not trial.holds_transcripts else ():
        lines = text.split("\n")
        found = {shape_of(ln[:12]): ln for ln in lines[:20] + lines[-20:] if _is_printed(ln)}
        found |= {shape_of(line[:_LONG_LINE]): line for line in lines[1:] if len(line) > _LONG_LINE}
        counts.update(list(found))
        examples = found | examples
    usual = (examples[shape] for shape, count in counts.items() if count >= 0.7 * len(texts))
    if (line := next(usual, None)) and len(set(texts)) > len(texts) / 2:
        return [f"Most texts hold a line like {line[:40]!r}, which may be the script's."]
    return []


def _is_printed(line: str) -> bool:
    roles = (LabelRole.PROMPT, LabelRole.OUTPUT, LabelRole.SCORE, LabelRole.REFERENCE)
    marks = (mark for mark in marks_of(line) if mark.kind is not Kind.HEADER)
    return is_metrics_line(line) or any(m.role in roles and "**" not in m.example for m in marks)


def _unread_prose(log: Log, trial: Trial) -> list[str]:
    """Whether much of the prose between the samples is in none of their fields."""
    read = {
        _CLOSING.sub("", line).strip()[-_COMPARED:]
        for text in _texts(trial.records)
        for line in text.split("\n")
    }
    kept, lost = 0, set[str]()
    for part, own in zip(log.parts, trial.lines_read, strict=True):
        numbers = (n for n in part[own.start : own.stop] if not _has_values(log, n))
        lines = (_CLOSING.sub("", log.lines[n].lstrip(MESSAGE_START)).strip() for n in numbers)
        between = {line for line in lines if len(line) >= _LONG_LINE}
        kept += sum(len(line) for line in between if line[-_COMPARED:] in read)
        lost |= {line for line in between if line[-_COMPARED:] not in read}
    prose = sorted(line for line in lost if prose_share([line]) > 0.9)
    share = 1 / 2 if trial.has_prompt else 1 / 8
    is_much = len(prose) > 5 and sum(map(len, prose)) > kept * share
    if not is_much or trial.candidate.entry.get("quoted") or prose_share(prose) < 0.9:
        return []
    return [f"Much text between the samples is not read, such as {prose[0][:50]!r}."]


def _has_values(log: Log, line: int) -> bool:
    return any(mark.kind is not Kind.LABEL for mark in log.marks[line]) or len(log.marks[line]) > 1


def _texts(value: Any) -> list[str]:
    if isinstance(value, (list, dict)):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _is_among_metrics(log: Log, mark: Mark) -> bool:
    return "loss" in log.lines[log.places[mark.shape][0]].lower()


def _unread_labels(log: Log, trial: Trial) -> list[str]:
    """Doubts about prompts and scores that the log keeps printing, and that no field holds."""
    entry = trial.candidate.entry
    if "holds" in entry or "turns" in entry or not trial.candidate.start:
        return []
    samples = len(trial.candidate.places)
    doubts = []
    for role, noun, share in (
        (LabelRole.PROMPT, "the prompt", 1 / 8),
        (LabelRole.SCORE, "a score", 0.8),
    ):
        if not trial.features[f"a field is named as {noun}"]:
            marks = (m for m in log.examples.values() if m.role is role and m.kind is Kind.LABEL)
            usual = [m for m in marks if len(log.places[m.shape]) >= max(3, share * samples)]
            usual = [m for m in usual if not _is_among_metrics(log, m)]
            doubts += [f"Lines like {m.example.strip()!r} may hold {noun}." for m in usual[:1]]
    is_scored = trial.has_score or doubts
    ends = (line[:200] + line[200:][-80:] for line in log.lines)
    scored = [] if is_scored else [line for line in ends if SCORE_PAIR.search(line)]
    if len(scored) >= max(3, 0.8 * samples):
        doubts.append(f"Lines like {scored[0].strip(MESSAGE_START)[:60]!r} may hold a score.")
    return doubts


def split_doubts(best: Trial, rivals: list[Trial]) -> list[str]:
    """The weightiest doubt that the split itself and its rivals raise."""
    split = f"The log is split {best.candidate.description}"
    if best.candidate.is_bare_sequence:
        return [f"{split}, but nothing shows which part of each text the model wrote."]
    if best.candidate.entry.get("each"):
        return ["Took each line as one sample, because every block has as many."]
    is_output = best.features["a field is named as the model's text"] == 1
    outputs = best.outputs()
    if not is_output and sum(map(is_log_text, outputs)) * 2 > len(outputs):
        return [f"Took {best.output!r} as the model's text, but it reads like the script's."]
    one_line = best.candidate.entry.get("one_line", [])
    if best.output == "text" and any(
        mark.role is LabelRole.PROMPT and mark.example in one_line for mark in best.candidate.labels
    ):
        return ["Took each prompt to be one line, and the text below it to be the model's."]
    for rival in rivals:
        is_as_many = abs(rival.density - best.density) <= 0.1 * best.density
        is_close = best.score - rival.score < _CLOSE and rival.is_weak == best.is_weak
        if is_close and not (is_as_many and overlap(rival, best)):
            return [f"{split}, but it could as well be split {rival.candidate.description}."]
    if best.candidate.regularity < 0.9:
        return [f"{split}, but not every sample has each label once."]
    if len(best.records) < 3 and best.features["the model's text is prose that varies"] < 0.5:
        return [f"Took {best.output!r} as the model's text, but the log hardly repeats it."]
    return [] if _is_corroborated(best) else [f"{split}, which the model may have written too."]


def _is_corroborated(trial: Trial) -> bool:
    """Whether something beyond one recurring line says that this is how the script printed."""
    labels = len(trial.candidate.labels)
    if trial.has_score or trial.holds_transcripts or labels > 2:
        return True
    if trial.is_named:
        return trial.is_plainly_printed or labels > 1
    if labels and trial.output != "text" and label_role(trial.output) is LabelRole.NONE:
        return False
    return trial.is_unmistakable or (trial.authorship > 0.9 and trial.is_counted)
