"""Many small files that one script wrote are examined together, as one source.

Each alone shows too little: a label or a text occurs once in it.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict

from ..renderer.dashboard_lib.files.text_log.cleaning import LOGGER_PREFIX
from ..renderer.dashboard_lib.files.tree import Tree, natural_key
from .examine import Verdict, examine
from .families import ANY, Family, merged_family, peer_templates, split_extension
from .names import mentions_a_model
from .readings import Reading, are_split_unlike
from .sample import opening_of, size_of, spread
from .signals import THRESHOLD, Signal
from .text_logs import may_be_log
from .text_logs.ends import is_training_line
from .walk import Survey

_FEWEST_FILES, _MOST_SETS = 8, 12
_FEW_SAMPLES = 8  # in one file. With more it shows its own split, and is a source
_LARGEST_REPLY, _OPENING = 64 << 10, 4 << 10
_NEARLY_ALL = 0.8
_REPLY_SUFFIXES = (".txt", ".md", ".log", ".out", ".html", ".svg")
_ONE_FOR_EACH_MODEL = "Took each file as one reply, by the model that it is named for."


def examine_small_logs_together(tree: Tree, verdicts: list[Verdict]) -> None:
    """Replace the sources of a few samples each by one, where their files are named alike."""
    sets: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        if may_be_log(verdict.family.files[0]) and not verdict.framework:
            sets[_template_of_its_set(verdict.family)].append(verdict)
    large = [(template, own) for template, own in sets.items() if len(own) >= _FEWEST_FILES]
    for template, members in large[:_MOST_SETS]:
        read = [verdict for verdict in members if verdict.readings]
        if len(read) * 2 <= len(members) or not all(map(_is_a_small_log, read)):
            continue
        if _are_runs_of_their_own(read):
            continue
        merged = examine(tree, merged_family(template, [member.family for member in members]))
        if merged.readings and merged.readings[0].is_in_a_log:
            verdicts[:] = [verdict for verdict in verdicts if verdict not in members] + [merged]


def _template_of_its_set(family: Family) -> str:
    """Files in a folder go together, and so do those named alike in numbered folders."""
    folder, slash, name = family.template.rpartition("/")
    is_numbered = any(map(str.isdigit, folder)) or Family(folder, []).has_slots
    if peer_templates(family)[0] == family.template or not is_numbered:
        return peer_templates(family)[0]
    stem, extension = split_extension(name)
    return re.sub(r"\d+", ANY, folder) + slash + re.sub(r"\d[\dT:_-]*", ANY, stem) + extension


def _are_runs_of_their_own(read: list[Verdict]) -> bool:
    """Such as `gpt-4o.txt` and `llama.txt`: sure of several samples each, and named apart."""
    names = {re.sub(r"\d+", "", verdict.family.files[0]) for verdict in read}
    sure = [v for v in read if v.readings[0].rollouts > 1 and not v.readings[0].doubts]
    return len(names) > 2 and len(sure) * 2 > len(read)


def _is_a_small_log(verdict: Verdict) -> bool:
    each = sum(r.rollouts for r in verdict.readings) / max(1, len(set(verdict.sample.file_of)))
    is_whole = verdict.sample.is_whole and not verdict.family.has_step
    return all(r.is_in_a_log for r in verdict.readings) and is_whole and each < _FEW_SAMPLES


def examine_small_documents_together(tree: Tree, verdicts: list[Verdict]) -> None:
    """In a run with no source. One text may be a setting, but not if each file has another."""
    sets: dict[tuple[str, frozenset[str]], list[Verdict]] = defaultdict(list)
    for verdict in () if any(v.readings for v in verdicts) else verdicts:
        if verdict.sample.is_one_document and verdict.sample.keys:
            sets[peer_templates(verdict.family)[0], frozenset(verdict.sample.keys)].append(verdict)
    for (template, _), members in list(sets.items())[:_MOST_SETS]:
        opened = {file for member in members for file in member.sample.file_of}
        files = [file for member in members for file in member.family.files]
        if len(files) < _FEWEST_FILES or (len(members) == 1 and len(opened) > 1):
            continue
        merged = examine(tree, merged_family(template, [member.family for member in members]))
        if merged.readings or merged.rejected:
            verdicts[:] = [verdict for verdict in verdicts if verdict not in members] + [merged]


def read_a_file_for_each_model(tree: Tree, survey: Survey, verdicts: list[Verdict]) -> None:
    """Such as `gpt-4o.svg` and `claude-3-opus.svg`, if few or none of them gave samples."""
    read = [verdict for verdict in verdicts if verdict.readings]
    readings = [reading for verdict in read for reading in verdict.readings]
    are_unlike = are_split_unlike(readings)
    are_strays = all(r.is_in_a_log and (r.doubts or are_unlike) for r in readings)
    if survey.findings or not are_strays:
        return
    alike: dict[str, list[str]] = defaultdict(list)
    everything = survey.files + survey.other_files
    for path in everything:
        if path.endswith(_REPLY_SUFFIXES):
            alike[posixpath.join(posixpath.dirname(path), ANY + split_extension(path)[1])] += [path]
    for template, files in list(alike.items())[:_MOST_SETS]:
        taken = set(files)
        with_samples = taken.intersection(f for verdict in read for f in verdict.family.files)
        is_everything = len(files) >= _NEARLY_ALL * len(everything)
        if is_everything and len(with_samples) * 5 <= len(files) and _are_replies(tree, files):
            verdicts[:] = [v for v in verdicts if v.family.files[0] not in taken]
            family = Family(template, sorted(files, key=natural_key))
            verdicts.append(Verdict(family, readings=[_whole_files()], scale=len(files)))
            survey.other_files = [path for path in survey.other_files if path not in taken]


def _are_replies(tree: Tree, files: list[str]) -> bool:
    named = sum(mentions_a_model(posixpath.basename(file)) for file in files)
    sizes = [size_of(tree.root / file) for file in spread(files, 32)]
    if len(files) < _FEWEST_FILES or named * 2 <= len(files) or max(sizes) > _LARGEST_REPLY:
        return False
    # Each model's console or scores would be named so too.
    texts = [opening_of(tree.root / file, _OPENING) for file in spread(files, _FEWEST_FILES)]
    if sum("Traceback (most recent" in text for text in texts) * 2 > len(texts):
        return False
    lines = [line for text in texts for line in text.split("\n") if line.strip()]
    logged = sum(bool(is_training_line(n) or LOGGER_PREFIX.match(f"\n{n}")) for n in lines)
    wordings = {re.sub(r"\d+", "", text) for text in texts}
    return len(wordings) * 2 > len(texts) and logged * 10 < len(lines)


def _whole_files() -> Reading:
    """As a log with no start, since a reply may open with JSON."""
    entry = {"format": "raw_text", "text_log": {}, "fields": {"id": "$path[-1]", "content": "text"}}
    reading = Reading(entry, [Signal(THRESHOLD, "a small file is named for each model")], 1)
    reading.add_doubt(0.5, _ONE_FOR_EACH_MODEL)
    return reading
