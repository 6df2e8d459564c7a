"""Text files that nothing surely splits: a sample a line, a paragraph or a file, or a weak split.

All are weak evidence, so they are read only in a run that has no records.
"""

from __future__ import annotations

import copy
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core import fieldpath
from ..renderer.dashboard_lib.files.containers import Container
from ..renderer.dashboard_lib.files.text_log.split import ANY_LINE, PARAGRAPH
from ..renderer.dashboard_lib.files.tree import Tree
from .examine import Verdict, examine
from .families import ANY, Family, merged_family, peer_templates
from .names import OUTPUT_ROLES, Role, names_a_model, role_of, vocabulary, words
from .pages import WEAK_SPLIT, texts_of_a_folder
from .readings import LITTLE_EVIDENCE, UNPROVEN, Reading, are_split_unlike
from .sample import opening_of, size_of, spread
from .signals import OUTPUT_FILES, THRESHOLD, Signal
from .sources import measure
from .text_logs import may_be_log
from .text_logs.labels import is_a_repr
from .text_logs.prose import is_templated, prose_share

_BYTES, _MOST_OPENED = 2 << 20, 60
_FEWEST_SAMPLES, _A_TEST = 5, 50
_NAMED_FOR_OUTPUTS = OUTPUT_FILES | vocabulary("out translation summary caption decoded")
_NAMED_FOR_SEVERAL = re.compile(
    r"(?:sample|generation|completion|output|response|prediction)s", re.I
)
_NEVER_SAMPLES = vocabulary("readme license log note vocab merge requirement html htm md")
_NAMED_FOR_INPUTS = vocabulary("data dataset corpus input prompt doc note readme template")
_SETTINGS = vocabulary("shot seed demo")  # as in `out.5-shot.seed1.txt`
_DIRECTION = re.compile(r"(?<![a-z])([a-z]{2})[-2_]([a-z]{2})(?![a-z])")  # a translation's


@dataclass(eq=False)
class _Plain:
    """A family of plain text files."""

    verdict: Verdict
    texts: list[str]  # of a few of its files

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.verdict.family.files[0])

    @cached_property
    def lines(self) -> list[str]:
        return self.texts[0].removesuffix("\n").split("\n")

    @cached_property
    def role(self) -> Role:
        """By the last word of its name that suggests one, as in `test.source`."""
        for word in reversed(words(self.name)):
            if _names_outputs(word):
                return Role.OUTPUT
            if word not in _SETTINGS and role_of(word) in (Role.PROMPT, Role.REFERENCE):
                return role_of(word)
        return Role.UNKNOWN

    @cached_property
    def has_a_text_a_line(self) -> bool:
        """One reply's lines differ in number from file to file, and have gaps between them."""
        filled = [line for line in self.lines if line.strip()]
        is_even = len({text.rstrip().count("\n") for text in self.texts}) == 1
        is_dense = len(filled) >= max(_FEWEST_SAMPLES, 0.9 * len(self.lines))
        continued = sum(line[:1].islower() for line in filled)
        is_wrapped = max(map(len, self.lines)) <= 100 and len(filled) / 3 < continued < len(filled)
        return is_even and is_dense and not is_wrapped and prose_share(filled) > 0.4


def read_plain_files(root: Path, verdicts: list[Verdict]) -> None:
    """In a run without records, read what text files there are, each with a doubt."""
    _read_lone_files_alike(verdicts)
    read = [v for v in verdicts if v.readings and not _is_read_whole(v)]
    if read and all(v.readings[0].is_in_a_log for v in read):
        # A log prints a few translations at each checkpoint, and a file for each has them all.
        stepped = (v for v in verdicts if not v.readings and v.family.numbers_are_spaced)
        _read_lines_and_paragraphs(root, list(stepped))
    if read and _are_strays(read, verdicts):
        _read_folders(Tree(root), verdicts, may_split=False)
    if read:
        return
    _read_lines_and_paragraphs(root, verdicts)
    if not any(verdict.readings for verdict in verdicts):
        _read_folders(Tree(root), verdicts)
    if not any(verdict.readings for verdict in verdicts):
        for verdict in filter(_has_weak_split, verdicts):
            if not _is_named_for_inputs(verdict.family):
                _accept(verdict, verdict.rejected)
        for verdict in filter(_has_rows_of_outputs, verdicts):
            verdict.rejected[0].add_doubt(0.5, LITTLE_EVIDENCE)
            _accept(verdict, verdict.rejected[:1])
            measure(Tree(root), verdict)
    if not any(verdict.readings for verdict in verdicts):
        for plain in filter(_is_only_sentences, _plain_files(root, verdicts)):
            _read_as(root, plain, ANY_LINE)
            plain.verdict.readings[0].add_doubt(0.5, UNPROVEN)


def _is_only_sentences(plain: _Plain) -> bool:
    """Nothing names it as outputs, but it is a test's length and the run has nothing else."""
    is_possible = plain.role is Role.UNKNOWN and "train" not in words(plain.name)
    is_long = len(plain.lines) >= _A_TEST and not _is_named_for_inputs(plain.verdict.family)
    # A model that is asked the same again and again repeats itself.
    distinct = list(dict.fromkeys(plain.lines))
    is_varied = len(distinct) > min(len(plain.lines) / 2, 2 * _A_TEST)
    is_varied = is_varied and not is_templated(distinct[:200])
    return is_possible and is_long and is_varied and plain.has_a_text_a_line


def _read_lone_files_alike(verdicts: list[Verdict]) -> None:
    """A folder with one or two numbered texts shows too little, but is read like fuller ones."""

    def name(verdict: Verdict) -> str:
        return re.sub(r"\d+", "0", posixpath.basename(verdict.family.files[0]))

    whole = (v for v in verdicts if v.readings and v.family.has_slots and _is_read_whole(v))
    models = {name(v): v for v in whole if v.family.stem and "0" in name(v)}
    for verdict in verdicts if models else ():
        model = models.get(name(verdict))
        is_text = verdict.sample.container is Container.OTHER and not verdict.sample.problem
        is_lone = not verdict.readings and len(verdict.family.files) < 3
        if model and is_text and is_lone and not _is_named_for_inputs(verdict.family):
            verdict.readings, verdict.rejected = copy.deepcopy(model.readings), []
            verdict.scale = len(verdict.family.files)


def _are_strays(read: list[Verdict], verdicts: list[Verdict]) -> bool:
    """If few like files seem to be logs, or each splits another way, a model wrote the labels."""
    template = peer_templates(read[0].family)[0]
    alike = [verdict for verdict in verdicts if peer_templates(verdict.family)[0] == template]
    readings = [reading for verdict in read for reading in verdict.readings]
    are_short = all(reading.is_in_a_log and reading.rollouts < 8 for reading in readings)
    are_few = len(alike) >= 5 * len(read) and all(reading.doubts for reading in readings)
    is_a_folder = len(alike) >= 8 and all(verdict in alike for verdict in read)
    return is_a_folder and are_short and (are_few or are_split_unlike(readings))


def _has_rows_of_outputs(verdict: Verdict) -> bool:
    """Such as `hyp.txt`, with an id and a text on each line."""
    has_rows = bool(verdict.rejected) and "separator" in verdict.rejected[0].entry.get(
        "text_log", {}
    )
    return has_rows and any(map(_names_outputs, words(verdict.family.stem)))


def _names_outputs(word: str) -> bool:
    return role_of(word) in OUTPUT_ROLES or word in _NAMED_FOR_OUTPUTS or names_a_model(word)


def _has_weak_split(verdict: Verdict) -> bool:
    return bool(verdict.rejected) and verdict.rejected[0].signals == [WEAK_SPLIT]


def _is_named_for_inputs(family: Family) -> bool:
    named = {word for part in family.template.split("/")[-2:] for word in words(part)}
    is_document = family.extension == ".md" and not family.template.endswith(f"{ANY}.md")
    return (is_document or bool(named & _NAMED_FOR_INPUTS)) and not named & _NAMED_FOR_OUTPUTS


def _accept(verdict: Verdict, readings: list[Reading]) -> None:
    for reading in readings:
        reading.signals.append(Signal(THRESHOLD - 1, "nothing else in the run holds rollouts"))
    verdict.readings, verdict.rejected = readings, []


def _read_folders(tree: Tree, verdicts: list[Verdict], *, may_split: bool = True) -> None:
    """Many text files in one folder, each named for its task, are read as one source."""
    folders: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        family = verdict.family
        is_text = family.extension in (".txt", ".md") and may_be_log(family.files[0])
        if is_text and not (verdict.sample.problem and may_split):  # a reply may open with JSON
            folders[peer_templates(family)[0]].append(verdict)
    for template, members in list(folders.items())[:_MOST_OPENED]:
        family = merged_family(template, [member.family for member in members])
        if len(family.files) < _FEWEST_SAMPLES or _is_named_for_inputs(family):
            continue
        merged = examine(tree, family) if may_split else Verdict(family)
        if merged.readings:
            measure(tree, merged)
        elif _has_weak_split(merged):
            _accept(merged, merged.rejected)
        elif whole := texts_of_a_folder(tree, family):
            _accept(merged, whole)
            merged.scale = len(family.files)
        if merged.readings:
            verdicts[:] = [verdict for verdict in verdicts if verdict not in members] + [merged]


def _plain_files(root: Path, verdicts: list[Verdict]) -> Iterator[_Plain]:
    unsplit = [
        v for v in verdicts if v.sample.container is Container.OTHER and not v.sample.problem
    ]
    unsplit = [
        v for v in unsplit if not _NEVER_SAMPLES & set(words(v.family.template.rpartition("/")[2]))
    ]
    for verdict in unsplit[:_MOST_OPENED]:
        texts = [opening_of(root / file, _BYTES) for file in spread(verdict.family.files, 4)]
        if texts[0].strip():
            yield _Plain(verdict, texts)


def _read_lines_and_paragraphs(root: Path, verdicts: list[Verdict]) -> None:
    """Give readings to files with a sample a line, and prompts to those that are read whole."""
    folders: dict[str, list[_Plain]] = defaultdict(list)
    for plain in _plain_files(root, verdicts):
        folders[posixpath.dirname(plain.verdict.family.files[0])].append(plain)
    for plain, beside in ((plain, own) for own in folders.values() for plain in own):
        others = [other for other in beside if other is not plain]
        aligned = [other for other in others if len(other.lines) == len(plain.lines)]
        is_named = plain.role is Role.OUTPUT or _is_a_system(plain, aligned)
        if plain.has_a_text_a_line and (is_named or _is_among_systems(plain, aligned)):
            _read_as(root, plain, ANY_LINE)
            _join(plain, _partners(plain, aligned), {"on": "$line"})
            if not is_named:
                plain.verdict.readings[0].add_doubt(0.6, UNPROVEN)
        elif _has_a_text_a_paragraph(plain) and not _has_weak_split(plain.verdict):
            _read_as(root, plain, PARAGRAPH)
        elif plain.verdict.readings and plain.verdict.readings[0].entry["format"] == "raw_text":
            folder_count = len(set(map(posixpath.dirname, plain.verdict.family.files)))
            if folder_count == len(plain.verdict.family.files):
                _join(plain, _partners(plain, others), {})
            elif prompts := _partners(plain, others).get("content_prompt"):
                doubt = f"The prompts in {prompts.verdict.family.shown} could not be matched."
                plain.verdict.readings[0].add_doubt(0.6, doubt)


def _is_read_whole(verdict: Verdict) -> bool:
    entry = verdict.readings[0].entry
    is_plain = verdict.sample.container is Container.OTHER
    return is_plain and entry["format"] == "raw_text" and entry["fields"].get("content") == "$"


def _is_a_system(plain: _Plain, aligned: list[_Plain]) -> bool:
    """Whether it is like `test.deepl.en-ro.txt` beside `test.en.txt`, or lies between a source
    and a reference."""
    own = set(words(plain.name))
    extended = [other for other in aligned if set(words(other.name)) < own]
    roles = {other.role for other in aligned}
    return plain.role is Role.UNKNOWN and (
        len(extended) > 1 or {Role.PROMPT, Role.REFERENCE} <= roles
    )


def _is_among_systems(plain: _Plain, aligned: list[_Plain]) -> bool:
    """Whether another file has much the same words line by line, as answers to one test do."""
    alike = (other for other in aligned if other.role not in (Role.PROMPT, Role.REFERENCE))
    is_possible = plain.role not in (Role.PROMPT, Role.REFERENCE) and len(plain.lines) >= _A_TEST
    is_a_corpus = _is_named_for_inputs(plain.verdict.family) or "train" in words(plain.name)
    return is_possible and not is_a_corpus and any(_share_words(plain, other) for other in alike)


def _share_words(first: _Plain, second: _Plain) -> bool:
    """More with the same line of the other than with its next."""

    def shared(ours: list[str], theirs: list[str]) -> float:
        pairs = [(set(a.split()), set(b.split())) for a, b in zip(ours, theirs, strict=False)]
        return sum(len(a & b) / max(1, len(a | b)) for a, b in pairs) / len(pairs)

    ours, theirs = first.lines[:_A_TEST], second.lines[:_A_TEST]
    return shared(ours, theirs) > max(0.3, 1.3 * shared(ours, theirs[1:]))


def _has_a_text_a_paragraph(plain: _Plain) -> bool:
    paragraphs = re.split(r"\n\s*\n", plain.texts[0].strip())
    is_alone = not plain.verdict.family.has_slots and _NAMED_FOR_SEVERAL.search(plain.name)
    return bool(is_alone) and len(paragraphs) >= _FEWEST_SAMPLES and prose_share(paragraphs) > 0.7


def _read_as(root: Path, plain: _Plain, start: str) -> None:
    verdict, family, unit = plain.verdict, plain.verdict.family, start.strip("{}")
    has_step = family.has_step or (family.has_bare_number and family.numbers_are_spaced)
    steps = {"step_from_path": True} if has_step else {}
    entry: dict[str, Any] = {
        "format": "raw_text",
        "text_log": {"start": [start]} | ({"from_top": True} if start == PARAGRAPH else {}),
        "fields": {"content": "text", **steps},
    }
    count = len(
        re.findall(r"\S\s*\n\s*\n|\S\s*\Z" if start == PARAGRAPH else r"\S.*", plain.texts[0])
    )
    if start == ANY_LINE and all(is_a_repr([line]) for line in plain.lines[:20] if line):
        entry["text_log"]["quoted"] = True
    reading = Reading(entry, [Signal(THRESHOLD, f"each {unit} is prose that varies")], count)
    reading.add_doubt(0.6, f"Took each {unit} as one sample, but a sample may have several.")
    whole = {"format": "raw_text", "text_log": {}, "fields": {"content": "text", **steps}}
    reading.alternatives = [{"label": "Each file is one sample", **whole}]
    verdict.readings, verdict.rejected = [reading], []
    verdict.scale = len(family.files) * max(1, size_of(root / family.files[0]) / _BYTES)


def _partners(plain: _Plain, others: list[_Plain]) -> dict[str, _Plain]:
    """The files that hold the prompts and the references, by field."""
    direction = _DIRECTION.search(plain.name)
    found = {}
    for field, role, side in ("content_prompt", Role.PROMPT, 1), ("reference", Role.REFERENCE, 2):
        named = [other for other in others if other.role is role]
        if direction and not named:
            plainer = (other for other in others if not _DIRECTION.search(other.name))
            named = [other for other in plainer if direction[side] in words(other.name)]
        if len(named) == 1:
            found[field] = named[0]
    return found


def _join(plain: _Plain, partners: dict[str, _Plain], how: dict[str, str]) -> None:
    reading = plain.verdict.readings[0]
    entry, fields = reading.entry, reading.entry["fields"]
    for field, partner in partners.items():
        entry.setdefault("join", []).append({"beside": partner.name, **how})
        fields[field] = f"$joined.{fieldpath.escape(partner.name)}"
        what = field.removeprefix("content_") + "s"
        reading.notes.append(f"The {what} are from {partner.name}.")
        partner.verdict.readings, partner.verdict.rejected = [], []
        partner.verdict.is_joined = True
        partner.verdict.reason = f"holds the {what}, which are shown with the answers"
