"""Files that were made from another source's rollouts: merged, trimmed, parsed or graded.

They have the same examples under other fields, so only their rows can show it.
"""

from __future__ import annotations

from itertools import islice, permutations
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.values import to_label
from .copies import (
    Entry,
    drop,
    drop_but_offer,
    fullness,
    is_near,
    is_read,
    least_full_first,
    quotes,
    rollouts_in,
)
from .examine import Verdict
from .families import without_slots
from .names import OUTPUT_ROLES, Role, head_roles, vocabulary, words
from .read_back import ReadBack, Row
from .row_matching import Table, match_rows
from .sample import opening_of, spread
from .signals import THRESHOLD

_PROBES, _SHORTEST_PROBE, _PASSAGE, _LONG = 48, 30, 80, 1_000
_JUDGES = vocabulary("judge judgment judgement grader grading evaluator")
_CLEANED = vocabulary("postprocessed processed sanitized sanitised cleaned extracted")
_REPLIES_A_ROW, _LABEL, _BYTES_SEARCHED, _MOST_SEARCHES = 5, 40, 4 << 20, 8


def drop_derived(read_back: ReadBack, verdicts: list[Verdict]) -> None:
    """Take away the sources that add no text of the model's to the others."""
    entries = least_full_first(verdicts)
    known = [(v, reading) for v in verdicts if v.framework for reading in v.readings][
        :_MOST_SEARCHES
    ]
    for entry in entries:
        others = [
            other for other in entries + known if is_read(other) and _may_come_from(entry, other)
        ]
        if holder := _holder_of_texts(read_back, entry, others):
            drop(*entry, f"repeats the rollouts of {holder.family.shown}", is_copy=True)
    for entry, other in permutations(entries, 2):
        may_describe = is_read(entry) and is_read(other) and _is_slighter(entry, other)
        if may_describe and _describes(
            entry, other, read_back.rows(*entry), read_back.rows(*other)
        ):
            drop_but_offer(entry, f"more about the rollouts of {other[0].family.shown}")
            entry[0].grades = other[0] if "score" in entry[1].entry["fields"] else None


def drop_cleaned(verdicts: list[Verdict]) -> None:
    """`samples-sanitized.jsonl` has what was cut out of each reply in `samples.jsonl`."""
    for entry, other in permutations(least_full_first(verdicts), 2):
        ours, theirs = (words(verdict.family.stem) for verdict, _ in (entry, other))
        is_named_so = ours[: len(theirs)] == theirs and "".join(ours[len(theirs) :]) in _CLEANED
        if not (is_named_so and is_read(other) and entry[0].folder == other[0].folder):
            continue
        is_unscored = "score" not in entry[1].entry["fields"]  # else it may be the better graded
        if is_read(entry) and is_unscored and _are_cut_from(entry[1].outputs, other[1].outputs):
            drop_but_offer(entry, f"more about the rollouts of {other[0].family.shown}")


def _are_cut_from(parts: list[Any], wholes: list[Any]) -> bool:
    """Row by row, by each part's longest line."""
    pairs = [(str(part), str(whole)) for part, whole in zip(parts[:_PROBES], wholes, strict=False)]
    inside = sum(max(part.split("\n"), key=len).strip() in whole for part, whole in pairs)
    return inside > 0.7 * len(pairs)


def drop_judge_calls(verdicts: list[Verdict]) -> None:
    """A judge's prompts quote another source's replies, so a search would find each twice."""
    entries = least_full_first(verdicts)
    for entry in filter(_is_named_for_a_judge, entries):
        others = (o for o in entries if is_read(o) and o[0].sample.fields != entry[0].sample.fields)
        if other := next((o for o in others if quotes(entry[1], o[1])), None):
            drop_but_offer(entry, f"more about the rollouts of {other[0].family.shown}")
            entry[0].grades = other[0] if "score" in entry[1].entry["fields"] else None


def _is_named_for_a_judge(entry: Entry) -> bool:
    """One that is being trained has steps or rewards, and its calls are the run's rollouts."""
    verdict, reading = entry
    is_trained = any(reading.steps) or "reward" in reading.chosen.get("score", "")
    return not is_trained and not _JUDGES.isdisjoint(words(verdict.family.stem))


def drop_statistics(root: Path, verdicts: list[Verdict]) -> None:
    """A table with a row for each prompt, and the commonest of its many replies, is about those."""
    pairs = (pair for pair in permutations(least_full_first(verdicts), 2) if _may_sum_up(*pair))
    for entry, other in islice(pairs, _MOST_SEARCHES):
        if is_read(entry) and is_read(other):
            written = opening_of(root / other[0].family.files[0], _BYTES_SEARCHED).lower()
            texts = {text for text in map(str.lower, map(str, entry[1].outputs)) if len(text) > 8}
            if len(texts) > 8 and sum(text in written for text in texts) > 0.8 * len(texts):
                drop_but_offer(entry, f"more about the rollouts of {other[0].family.shown}")


def _may_sum_up(entry: Entry, other: Entry) -> bool:
    """Whether it has far fewer and far shorter texts, for the same prompts."""
    if head_roles(entry[1].chosen.get("text", "")) & {*OUTPUT_ROLES, Role.AMBIGUOUS}:
        return False  # a baseline that answers directly reaches the same answers
    is_small = rollouts_in(entry) * _REPLIES_A_ROW < rollouts_in(other)
    is_short = _mean_length(entry[1].outputs) < min(_LABEL, _mean_length(other[1].outputs) / 3)
    is_apart = entry[0].sample.fields != other[0].sample.fields and is_near(entry[0], other[0])
    return is_small and is_short and is_apart and any({*entry[1].prompts} & {*other[1].prompts})


def _may_come_from(entry: Entry, other: Entry) -> bool:
    """Two runs of one script may write the same texts, so they need related names too."""
    (ours, reading), (theirs, their_reading) = entry, other
    if ours is theirs or ours.framework or not is_near(ours, theirs):
        return False
    would_lose_prompts = their_reading.lacks_prompts and not reading.lacks_prompts
    if would_lose_prompts and reading.is_in_a_log != their_reading.is_in_a_log:
        return False
    if theirs.framework:
        return "score" not in reading.entry["fields"] and not would_lose_prompts
    if ours.sample.fields != theirs.sample.fields:
        is_excerpt = reading.signals[0].points < THRESHOLD <= their_reading.signals[0].points
        is_a_part = rollouts_in(entry) * 1.5 < rollouts_in(other)
        is_scored = ["score" in own.entry.get("fields", {}) for own in (reading, their_reading)]
        is_a_part = is_a_part and is_scored != [True, False]
        return is_excerpt or is_a_part or fullness(entry) <= fullness(other)
    stems = sorted((without_slots(verdict.family.stem) for verdict in (ours, theirs)), key=len)
    return stems[0] in stems[1] and ours.folder == theirs.folder and len(theirs.readings) > 1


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
    is_alike = entry[0] is other[0] or entry[0].sample.fields == other[0].sample.fields
    if is_alike or entry[0].framework or len(entry[0].readings) > 1:
        return False
    if entry[1].role is Role.JUDGEMENT:
        return other[1].role is not Role.JUDGEMENT
    fields, their_fields = (reading.entry.get("fields", {}) for _, reading in (entry, other))
    lacks_reasoning = "content_reasoning" in their_fields and "content_reasoning" not in fields
    return lacks_reasoning or _mean_length(entry[1].outputs) * 3 < _mean_length(other[1].outputs)


def _mean_length(values: list[Any]) -> float:
    """A conversation counts as long, and is not written out to be measured."""
    some = values[:_PROBES]
    return sum(_LONG if isinstance(v, (list, dict)) else len(str(v)) for v in some) / len(some)


def _describes(entry: Entry, other: Entry, ours: list[Row], theirs: list[Row]) -> bool:
    """Whether each row comments on one of theirs, or only repeats a part of it."""
    tables = Table([row.record for row in ours]), Table([row.record for row in theirs])
    matching = match_rows(*tables)
    if entry[1].role is Role.JUDGEMENT:  # one file may have the comments on several models
        return entry[1].lacks_prompts and bool(matching or match_rows(tables[1], tables[0]))
    if matching is None or not matching.is_one_to_one:
        return False
    pairs = [(ours[n].texts[0].strip().lower(), theirs[met[0]]) for n, met in matching.pairs]
    pairs = [(text, row) for text, row in pairs if text]
    if len({text for text, _ in pairs}) < 3:
        return False
    for name in pairs[0][1].record:
        values = ((to_label(row.record.get(name)) or "").strip().lower() for _, row in pairs)
        if all(text == value for (text, _), value in zip(pairs, values, strict=True)):
            return True
    texts, replies = [text for text, _ in pairs], [row.texts[0].lower() for _, row in pairs]
    # Another model's right answers are in these replies too, but its wrong ones are not. Only a
    # file named after theirs, as `x.json.processed` is, may have reworded some.
    needed = 0.9 if entry[0].family.files[0].startswith(other[0].family.files[0]) else 0.99
    by_chance = _share_inside(texts, replies[1:] + replies[:1])
    return _share_inside(texts, replies) >= needed and by_chance < 0.2


def _share_inside(texts: list[str], replies: list[str]) -> float:
    return sum(map(str.__contains__, replies, texts)) / len(texts)
