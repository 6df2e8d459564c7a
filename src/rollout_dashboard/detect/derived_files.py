"""Files that were made from another source's rollouts: merged, trimmed, parsed or graded.

They have the same examples under other fields, so only their rows can show it.
"""

from __future__ import annotations

import filecmp
from itertools import permutations
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.values import to_label
from .copies import Entry, differ_in_time, drop, fullness, is_near
from .examine import Verdict
from .families import Family, without_slots
from .names import Role
from .read_back import ReadBack, Row
from .row_matching import match_rows
from .sample import size_of, spread
from .signals import THRESHOLD

_MOST_COMPARED, _PROBES = 40, 48
_SHORTEST_PROBE, _PASSAGE, _FEWEST_EQUAL = 30, 80, 20
_SMALLEST_COPY, _LARGEST_COMPARED = 4 << 10, 8 << 20


def drop_equal_files(root: Path, verdicts: list[Verdict]) -> None:
    """Byte for byte, as when a baseline is copied beside each checkpoint."""
    sources = [v for v in verdicts if v.readings and not v.framework][:_MOST_COMPARED]
    for verdict in sources:
        first, *others = verdict.family.files
        if others and not verdict.is_episode and all(_are_equal(root, first, f) for f in others):
            reason = f"equal to {first}"
            verdicts.append(Verdict(Family(verdict.family.template, others), reason=reason))
            verdicts[-1].is_copy = True
            verdict.family, verdict.scale = Family(first, [first]), verdict.scale / (len(others) + 1)
    single = [verdict for verdict in sources if len(verdict.family.files) == 1]
    for number, verdict in enumerate(single):
        earlier = (v.family.files[0] for v in single[:number] if v.folder == verdict.folder)
        if same := next((f for f in earlier if _are_equal(root, f, verdict.family.files[0])), None):
            verdict.readings, verdict.reason, verdict.is_copy = [], f"equal to {same}", True


def _are_equal(root: Path, first: str, second: str) -> bool:
    is_as_long = _SMALLEST_COPY < size_of(root / first) == size_of(root / second) < _LARGEST_COMPARED
    try:
        return is_as_long and filecmp.cmp(root / first, root / second, shallow=False)
    except OSError:
        return False


def drop_derived(read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Take away the sources that add no text of the model's to the others."""
    entries = [(v, reading) for v in verdicts for reading in v.readings if reading.outputs]
    entries = sorted(entries, key=fullness)[:_MOST_COMPARED]
    for entry in entries:
        others = [other for other in entries if _is_read(other) and _may_come_from(entry, other)]
        if holder := _holder_of_texts(read_back, entry, others):
            drop(*entry, f"repeats the rollouts of {holder.family.shown}", is_copy=True)
    for entry, other in permutations(entries, 2):
        if _is_read(entry) and _is_read(other) and _has_the_same_replies(read_back, entry, other):
            drop(*entry, f"has the same replies as {other[0].family.shown}", is_copy=False)
            entry[0].is_copy = True
            if "score" in entry[1].entry["fields"] and entry[0].family.extension == other[0].family.extension:
                doubt = f"{entry[0].family.shown} has the same replies, and its scores are not shown."
                other[1].add_doubt(0.6, doubt)
    for entry, other in permutations(entries, 2):
        are_unlike = entry[0].sample.keys != other[0].sample.keys and entry[0] is not other[0]
        if are_unlike and _is_read(entry) and _is_read(other) and _is_slighter(entry, other):
            if _describes(entry, read_back.rows(*entry), read_back.rows(*other)):
                drop(*entry, f"more about the rollouts of {other[0].family.shown}", is_copy=False)
                entry[0].grades = other[0] if "score" in entry[1].entry["fields"] else None


def _is_read(entry: Entry) -> bool:
    return any(reading is entry[1] for reading in entry[0].readings)


def _may_come_from(entry: Entry, other: Entry) -> bool:
    """Two runs of one script may write the same texts, so they need related names too."""
    ours, theirs = entry[0], other[0]
    if ours is theirs or ours.framework or not is_near(ours, theirs):
        return False
    is_excerpt = entry[1].signals[0].points < THRESHOLD <= other[1].signals[0].points
    if entry[1].is_in_a_log != other[1].is_in_a_log and other[1].lacks_prompts > entry[1].lacks_prompts:
        return False
    if ours.sample.keys != theirs.sample.keys:
        return is_excerpt or fullness(entry) <= fullness(other)
    stems = sorted((without_slots(verdict.family.stem) for verdict in (ours, theirs)), key=len)
    return stems[0] in stems[1] and ours.folder == theirs.folder and len(theirs.readings) > 1


def _has_the_same_replies(read_back: ReadBack, entry: Entry, other: Entry) -> bool:
    """Every one and in order, as under two graders. Even greedy checkpoints differ somewhere."""
    ours, theirs = entry[0], other[0]
    if ours is theirs or ours.framework or ours.folder != theirs.folder:
        return False
    if entry[1].outputs[:3] != other[1].outputs[:3] or len(ours.readings) > 1:
        return False
    texts = read_back.texts(*entry)
    is_telling = len({text for text in texts if len(text) > _PASSAGE}) >= _FEWEST_EQUAL
    return is_telling and texts == read_back.texts(*other) and not differ_in_time(entry, other)


def _holder_of_texts(read_back: ReadBack, entry: Entry, others: list[Entry]) -> Verdict | None:
    """The first of the sources that together have nearly all of this one's texts."""
    texts = ["".join(text.split()) for text in read_back.texts(*entry)] if others else []
    long = list(dict.fromkeys(text for text in texts if len(text) >= _SHORTEST_PROBE))
    if len(long) < max(3, len(set(texts)) / 2):
        return None
    missing = probes = [_middle(text) for text in spread(long, _PROBES)]
    holders = []
    for other in others:
        theirs = "".join("\0".join(read_back.texts(*other)).split())
        if len(left := [probe for probe in missing if probe not in theirs]) < len(missing):
            holders.append(other[0])
            missing = left
    return holders[0] if len(missing) <= 0.1 * len(probes) else None


def _middle(text: str) -> str:
    """Replies open and close alike more often than they agree in between."""
    start = max(0, len(text) - _PASSAGE) // 2
    return text[start : start + _PASSAGE]


def _is_slighter(entry: Entry, other: Entry) -> bool:
    """Whether its text is a judge's comment, or far shorter, or the other has it with reasoning."""
    if entry[0].framework or len(entry[0].readings) > 1:
        return False
    if entry[1].role is Role.JUDGEMENT:
        return other[1].role is not Role.JUDGEMENT
    fields, their_fields = (reading.entry.get("fields", {}) for _, reading in (entry, other))
    lacks_reasoning = "content_reasoning" in their_fields and "content_reasoning" not in fields
    return lacks_reasoning or _mean_length(entry[1].outputs) * 3 < _mean_length(other[1].outputs)


def _mean_length(values: list[Any]) -> float:
    return sum(len(str(value)) for value in values) / len(values)


def _describes(entry: Entry, ours: list[Row], theirs: list[Row]) -> bool:
    """Whether each row comments on one of theirs, or only repeats a part of it."""
    matching = match_rows([row.record for row in ours], [row.record for row in theirs])
    if matching is None:
        return False
    if entry[1].role is Role.JUDGEMENT:
        return True
    pairs = [(ours[n].texts[0].strip(), theirs[met[0]]) for n, met in matching.pairs]
    pairs = [(text, row) for text, row in pairs if text]
    if not matching.is_one_to_one or len({text for text, _ in pairs}) < 3:
        return False
    for name in pairs[0][1].record:
        if all(text == (to_label(row.record.get(name)) or "").strip() for text, row in pairs):
            return True
    # Another model's right answers are in these replies too, but its wrong ones are not.
    return sum(text.lower() in row.texts[0].lower() for text, row in pairs) > 0.95 * len(pairs)
