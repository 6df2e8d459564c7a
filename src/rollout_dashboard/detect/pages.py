"""Rollouts in files that hold no records: HTML logs, text logs and plain text."""

from __future__ import annotations

import glob
import posixpath
import re
from itertools import islice

from ..renderer.dashboard_lib.core.values import step_from_path
from ..renderer.dashboard_lib.files.containers import Container, sniff
from ..renderer.dashboard_lib.files.text_log.notebook_output import is_notebook
from ..renderer.dashboard_lib.files.tree import Tree
from ..renderer.dashboard_lib.formats import templates
from .families import Family, names_a_step
from .names import vocabulary, words
from .ranking.rank import infer
from .readings import LITTLE_EVIDENCE, UNPROVEN, Reading
from .sample import Sample, opening_of, size_of, spread
from .signals import (
    LONG,
    OUTPUT_FILES,
    THRESHOLD,
    Signal,
    is_named_like_a_dataset,
    path_signals,
    total,
)
from .text_logs import LogSplit, find_splits, log_of, may_be_log
from .text_logs.authorship import BY_THE_SCRIPT
from .text_logs.excerpts import Log, excerpts_of
from .text_logs.fields import readings_of, sample_of
from .text_logs.fuller_reading import fuller_reading
from .text_logs.prose import prose_share
from .text_logs.separated import separated_candidate, with_whole_rows
from .text_logs.trial import read_excerpts

WEAK_SPLIT = Signal(1, "texts recur in it, under no label that names them")
_SNIFFED = 64
_HEAD = 1 << 15
_MANY_FILES = 6
_LOG_CLASS = re.compile(r"""class=["'][^"']{0,200}?\b(?:lt|rollout|turn)-""")
_MODEL_MARKUP = re.compile(r"</?(?:think|answer|reasoning)>|<\|\w+\|>|\\boxed\{")
_NAMED_FOR_TEXT = vocabulary("sample generation completion rollout transcript response generated")
_NAMED_FOR_LOGS = vocabulary("log readme stdout stderr prompt note metric")


def page_reading(tree: Tree, family: Family) -> list[Reading]:
    """An HTML page that a training script logged."""
    if family.extension not in (".html", ".htm") or not _LOG_CLASS.search(_head(tree, family)):
        return []
    signals = [
        Signal(2, "HTML with lt-, rollout- or turn- classes"),
        *path_signals(family.files[0]),
    ]
    fields = {"content": "root", "step_from_path": family.has_step}
    return [Reading({"format": "logtree_ast", "fields": fields}, signals, 1)]


def log_readings(tree: Tree, family: Family, sample: Sample) -> tuple[Sample, list[Reading]]:
    """The samples that a log prints, a reading for each kind, and the records that they gave.

    `sample` is what the files gave as JSON. It is returned as it is if they print no samples.
    """
    is_misnamed = family.extension in (".json", ".jsonl") and not any(sample.records)
    is_log = may_be_log(family.files[0]) or is_notebook(family.files[0]) or is_misnamed
    if not is_log or page_reading(tree, family):
        return sample, []
    if _has_numbered_turns(_head(tree, family)):
        return sample, []
    log = log_of(tree.root, family.files)
    records, readings = _split_readings(tree, family, sample, log)
    if not readings and (len(sample.records) > 2 or _is_a_text_a_file(tree, family)):
        return records, readings
    return fuller_reading(family, log, records, readings)


def _split_readings(
    tree: Tree, family: Family, sample: Sample, log: Log
) -> tuple[Sample, list[Reading]]:
    splits = find_splits(log)
    if len(sample.records) > 2:  # JSON among a log's other lines, or else only damaged JSON
        splits = [s for s in splits if s.best.is_named or "holds" in s.best.candidate.entry]
    elif _is_a_text_a_file(tree, family):
        splits = [s for s in splits if s.best.is_unmistakable or _is_by_the_script(s)]
    found = [(split, readings_of(family, split)) for split in splits]
    found = [(split, readings) for split, readings in found if readings]
    if not found:
        return sample, []
    best = found[0][0].best
    is_in_a_table = best.candidate.is_bare and best.candidate.entry["start"][0].startswith("|")
    if (best.is_weak or is_in_a_table) and row_readings(tree, family, sample)[1]:
        return sample, []
    if best.is_weak:
        if not any(total(whole.signals) >= THRESHOLD for whole in text_reading(tree, family)):
            return sample, _as_offers(tree, family, *found[0])
        if len(family.files) > 1 and best.authorship < BY_THE_SCRIPT:
            return sample, []  # each file is read whole
    first = found[0][0].best
    for split, readings in found:
        for reading in readings:
            reading.rollouts = round(reading.rollouts * first.bytes_read / split.best.bytes_read)
            if len(found) > 1:
                reading.name = f"{reading.name} {split.best.output}".strip()
    return sample_of(first), [reading for _, readings in found for reading in readings]


def _is_by_the_script(split: LogSplit) -> bool:
    """Whether it is more than the structure of one reply."""
    trial = split.best
    if trial.candidate.start is None:
        return trial.has_prompt or "turns" in trial.candidate.entry
    asks_often = trial.has_prompt and len(trial.records) > 3 * len(set(trial.file_of))
    return asks_often or (trial.authorship >= BY_THE_SCRIPT and trial.opens_its_files)


def _as_offers(
    tree: Tree, family: Family, split: LogSplit, readings: list[Reading]
) -> list[Reading]:
    """A weak split falls short of a source. `plain_files` takes it if the run has no other."""
    sizes = [size_of(tree.root / file) for file in spread(family.files, 8)]
    scale = max(1, sum(sizes) / len(sizes) * len(family.files) / split.best.bytes_read)
    for reading in readings:
        reading.signals = [WEAK_SPLIT]
        reading.rollouts = round(reading.rollouts * scale)
        reading.add_doubt(0.5, LITTLE_EVIDENCE)
    return readings


def row_readings(tree: Tree, family: Family, sample: Sample) -> tuple[Sample, list[Reading]]:
    """The same for a table that is not named as one, or that has no headings."""
    is_table = sample.container is Container.TABLE
    excerpts = (
        excerpts_of(tree.root, family.files) if is_table or may_be_log(family.files[0]) else []
    )
    candidate = separated_candidate(excerpts[0], is_table=is_table) if excerpts else None
    if candidate is None:
        return sample, []
    usable = [excerpt for excerpt in excerpts if excerpt.is_head or candidate.entry["start"]]
    usable = usable if candidate.entry["start"] else list(map(with_whole_rows, usable))
    rows = sample_of(read_excerpts(usable, candidate))
    readings = infer(family, rows)
    for reading in readings:
        reading.notes.insert(0, f"Each row is split {candidate.description}.")
        for entry in reading.entry, *reading.alternatives:
            entry["text_log"] = candidate.entry
    return (rows, readings) if readings else (sample, [])


def text_reading(tree: Tree, family: Family) -> list[Reading]:
    """One rollout per file, shown as written."""
    # A script that writes a reply as it came may still name the file `.json`.
    is_named_text = family.extension in ("", ".json") and _NAMED_FOR_TEXT & set(words(family.stem))
    if (family.extension not in (".txt", ".md") and not is_named_text) or _NAMED_FOR_LOGS & set(
        words(family.stem)
    ):
        return []
    text, is_sure = _head(tree, family), True
    signals = [Signal(1, "long text")] if len(text) >= LONG else []
    has_turns = _has_numbered_turns(text)
    if has_turns:
        signals.append(Signal(3, "text with `Turn N - Speaker:` markers"))
    elif _NAMED_FOR_TEXT & set(words("/".join(family.template.split("/")[-3:]))) and text.strip():
        signals.append(Signal(2, "plain text, named as generated"))
    elif _is_among_outputs(tree, family) and prose_share([text]) > 0.4:
        signals, is_sure = [Signal(2, "prose")], bool(_MODEL_MARKUP.search(text))
    elif _is_a_text_a_file(tree, family) and not is_named_like_a_dataset(family.files[0]):
        signals.append(Signal(3, "numbered files of prose that varies"))
        is_sure = any(map(_MODEL_MARKUP.search, _texts(tree, family))) or family.has_step
    else:
        return []
    if total(signals) < THRESHOLD and _is_among_outputs(tree, family):
        signals.append(Signal(1, "one of many files in a folder of outputs"))
    reading = whole_files(family, "turn_text" if has_turns else "raw_text", signals)
    _keep_json_whole(tree, family, reading)
    if not is_sure:
        reading.add_doubt(0.6, UNPROVEN)
    elif len(family.files) == 1 and not has_turns and not family.has_slots:
        reading.add_doubt(0.6, "Took the whole file as one rollout, but it may hold several.")
    return [reading]


def texts_of_a_folder(tree: Tree, family: Family) -> list[Reading]:
    """One rollout per file, for files that only their number and their content vouch for."""
    texts = [text for text in _texts(tree, family) if text.strip()]
    has_markup = sum(bool(_MODEL_MARKUP.search(text)) for text in texts) * 2 > len(texts)
    if not has_markup and not (texts and prose_share(texts) > 0.4):
        return []
    reading = whole_files(family, "raw_text", [Signal(1, "many files of prose in one folder")])
    reading.add_doubt(0.6, UNPROVEN)
    _keep_json_whole(tree, family, reading)
    return [reading]


def _keep_json_whole(tree: Tree, family: Family, reading: Reading) -> None:
    """A reply that opens with JSON would be split into records. A log with no start is not."""
    paths = (tree.root / file for file in spread(family.files, _SNIFFED))
    kinds = (sniff(path) for path in paths if opening_of(path, _HEAD).lstrip().startswith("{"))
    if reading.entry["format"] == "raw_text" and Container.LINES in kinds:
        reading.entry["text_log"] = {}
        reading.entry["fields"]["content"] = "text"


def whole_files(family: Family, format_name: str, signals: list[Signal]) -> Reading:
    """The reading in which each file is one rollout."""
    has_step = family.has_step or (family.has_bare_number and family.numbers_are_spaced)
    some = spread(family.files, 8)
    has_step |= all(map(names_a_step, some)) and len(set(map(step_from_path, some))) > 1
    fields = {"id": "$path[-1]", "content": "$"} | ({"step_from_path": True} if has_step else {})
    notes = ["Each file is shown whole, as one rollout."]
    signals = signals + path_signals(family.files[0])
    return Reading({"format": format_name, "fields": fields}, signals, 1, notes, is_episode=True)


def _is_among_outputs(tree: Tree, family: Family) -> bool:
    """Such as one of `responses/*.txt`, each named for its task."""
    folder = posixpath.dirname(family.files[0])
    if not (OUTPUT_FILES - {"result"}).intersection(words(posixpath.basename(folder))):
        return False
    alike = tree.matches(f"{glob.escape(folder)}/*{family.extension}")
    return len(list(islice(alike, _MANY_FILES))) == _MANY_FILES


def _is_a_text_a_file(tree: Tree, family: Family) -> bool:
    if len(family.files) < 3 or any(
        size_of(tree.root / f) > _HEAD for f in spread(family.files, 3)
    ):
        return False
    texts = [text for text in _texts(tree, family) if text.strip()]
    return bool(texts) and prose_share(texts) > 0.4


def _has_numbered_turns(text: str) -> bool:
    return len(templates.NUMBERED_TURNS.opening.findall(text)) > 1


def _texts(tree: Tree, family: Family) -> list[str]:
    return [opening_of(tree.root / file, _HEAD) for file in spread(family.files, 8)]


def _head(tree: Tree, family: Family) -> str:
    return opening_of(tree.root / family.files[0], _HEAD)
