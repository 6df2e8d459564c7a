"""Sources that only repeat another's texts: in another format, before grading, or in a log."""

from __future__ import annotations

import json
import posixpath
import re
from functools import lru_cache
from itertools import chain, combinations, permutations
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core.rollout import model_texts
from ..renderer.dashboard_lib.core.values import step_from_path
from ..renderer.dashboard_lib.formats.dialects import is_conversation, normalise
from .examine import Verdict
from .families import split_extension, without_slots
from .names import Role, vocabulary
from .read_back import ReadBack
from .readings import Reading
from .sample import opening_of, size_of, spread

_TEXTS_COMPARED, _MOST_READ_BACK = 8, 40
_SHORTEST_TELLING = 24  # two models may well give the same shorter answer
_SHORTEST_CONTAINED, _OPENING_CHARACTERS = 60, 200
_BYTES_SEARCHED = 24 << 20  # in all, for the texts of small files that may be excerpts
_FILES_COMPARED, _LARGEST_COMPARED = 40, 8 << 20  # line by line

_UNIONS = vocabulary("all merged combined final")
_TIMES = vocabulary("time timestamp tstamp latency duration elapsed second sec")

Entry = tuple[Verdict, Reading]


def drop(verdict: Verdict, reading: Reading, reason: str, *, is_copy: bool) -> None:
    """Take a reading away, and say why."""
    verdict.readings = [other for other in verdict.readings if other is not reading]
    if not verdict.readings:
        verdict.reason, verdict.is_copy = reason, is_copy
        verdict.rejected = [] if is_copy else [reading]
    else:
        verdict.readings[0].notes.append(f"Left out {reading.name!r}, which {reason}.")


def drop_as_copy(copy: Entry, original: Entry) -> None:
    """What showed the copy's texts to be a model's holds for the original's too."""
    drop(*copy, f"repeats the rollouts of {original[0].family.shown}", is_copy=True)
    signals = original[1].signals
    signals[0] = max(signals[0], copy[1].signals[0], key=lambda signal: signal.points)


def drop_but_offer(entry: Entry, reason: str) -> None:
    """Drop a copy that has fields of its own, so that the page can still offer its reading."""
    drop(*entry, reason, is_copy=True)
    entry[0].rejected = [] if entry[0].readings else [entry[1]]


def is_read(entry: Entry) -> bool:
    """Whether the reading has not been dropped."""
    return any(reading is entry[1] for reading in entry[0].readings)


def least_full_first(verdicts: list[Verdict]) -> list[Entry]:
    """As many of the sources with texts as are worth reading back."""
    entries = [(v, reading) for v in verdicts for reading in v.readings if reading.outputs]
    return sorted(entries, key=fullness)[:_MOST_READ_BACK]


def rollouts_in(entry: Entry) -> float:
    """An estimate, for all of the source's files."""
    return entry[1].rollouts * entry[0].scale


def fullness(entry: Entry) -> tuple[Any, ...]:
    """Of two sources with the same texts, the lower in this order is the copy."""
    verdict, reading = entry
    fields = reading.entry.get("fields", {})
    return (
        "score" in fields and not (reading.lacks_prompts and reading.has_guessed_score),
        not reading.lacks_prompts and bool(verdict.sample.records) and not reading.is_in_a_log,
        bool(verdict.sample.records) and verdict.family.extension not in (".log", ".txt", ".md"),
        "step" in fields or "step_from_path" in fields,
        -len(verdict.readings),
        len(reading.columns),
        verdict.family.extension not in (".csv", ".xlsx"),
        rollouts_in(entry),
    )


def telling(values: list[Any]) -> list[str]:
    """The distinct texts that are long enough to tell a copy from chance."""
    texts = (_compared(value).strip().replace("\r\n", "\n") for value in values)
    return list(dict.fromkeys(text for text in texts if len(text) >= _SHORTEST_TELLING))


def _compared(value: Any) -> str:
    """A conversation goes by the model's longest message, which can be searched for in a file."""
    if isinstance(value, str):
        return value
    said = model_texts(normalise(value)) if is_conversation(value) else ()
    return max(said, key=len, default="") or repr(value)


def drop_copies(root: Path, read_back: ReadBack, entries: list[Entry]) -> None:
    """`entries` are in order of `fullness`."""
    if len(entries) < 2:
        return
    texts = [telling(reading.outputs) for _, reading in entries]
    sets = [set(own) for own in texts]
    search = FileSearch(root)
    dropped: set[int] = set()
    for number, entry in enumerate(entries):
        # Only the first records of a long file are sampled, so equal openings count too.
        probes = spread(texts[number], _TEXTS_COMPARED), texts[number][:_TEXTS_COMPARED]
        are_labels = len(set(map(str, entry[1].outputs))) < min(8, len(entry[1].outputs) / 10)
        if sum(map(len, probes[0])) < 100 or are_labels:
            continue
        holders = [n for n, o in enumerate(entries) if n not in dropped and _may_repeat(entry, o)]
        for other in reversed(holders):
            is_small = rollouts_in(entry) * 1.5 < rollouts_in(entries[other])
            is_copy = mostly_in(probes[0], sets[other]) or (
                not is_small and mostly_in(probes[1], sets[other])
            )
            if entry[0] is not entries[other][0] and _stem_path(entry) == _stem_path(
                entries[other]
            ):  # one table in two formats
                is_copy |= sum(text in sets[other] for text in probes[1]) * 2 >= len(probes[1])
            # A few files of an episode each are no sample of what one long file opens with.
            is_unseen = is_small or entries[other][0].is_one_rollout_a_file
            if not is_copy and is_unseen and _is_excerpt_like(entry, entries[other]):
                is_copy = _holds_all(search, read_back, entry, entries[other], probes[0])
            if not is_copy and _is_counterpart(entry, entries[other]):
                is_copy = any(_mostly_shared(own, texts[other]) for own in probes)
            if is_copy and not _is_another_run(read_back, entry, entries[other]):
                dropped.add(number)
                drop_as_copy(entry, entries[other])
                _doubt_if_shorter(entries[other], entry)
                break
    kept = [n for n in range(len(entries)) if n not in dropped and len(sets[n]) > 3]
    for first, second in combinations(kept, 2):
        ours, theirs = entries[first][0], entries[second][0]
        if ours is not theirs and overlap(sets[first], sets[second]) > 0.8:
            entries[first][1].doubt_as_copy_of(theirs.family.shown)


def is_far_longer(entry: Entry, other: Entry) -> bool:
    """Whether its texts are over three times as long as the other's, on average."""
    ours, theirs = ([len(str(text)) for text in own[1].outputs[:48]] for own in (entry, other))
    return sum(ours) * len(theirs) > 3 * sum(theirs) * len(ours)


def _holds_all(
    search: FileSearch, read_back: ReadBack, copy: Entry, original: Entry, texts: list[str]
) -> bool:
    """A search of their own file would find any texts, so another list in it is read back."""
    if copy[0] is not original[0]:
        is_held = all(search.holds(original[0], text) for text in texts)
        return is_held and not quotes(original[1], copy[1])
    written = "\0".join(read_back.texts(*original))
    return all(text in written for text in texts)


def quotes(asking: Reading, answered: Reading) -> bool:
    """Whether many of one's prompts hold a reply of the other's, which its own text does not."""
    long = [text for text in telling(answered.outputs) if len(text) > _SHORTEST_CONTAINED]
    passages = [text[:_OPENING_CHARACTERS] for text in long]
    pairs = spread(list(zip(asking.prompts, asking.outputs, strict=False)), 3 * _TEXTS_COMPARED)
    quoting = sum(
        any(passage in prompt and passage not in str(reply) for passage in passages)
        for prompt, reply in pairs
        if prompt
    )
    return quoting > max(2, len(pairs) / 3)


def _doubt_if_shorter(original: Entry, copy: Entry) -> None:
    """A grader may have skipped some replies, which only the ungraded file then has."""
    is_counted = all(v.sample.is_whole and v.scale == 1 for v, _ in (original, copy))
    if is_counted and (more := copy[1].rollouts - original[1].rollouts) > 0:
        original[1].add_doubt(0.6, f"{copy[0].family.shown} has {more} more, and is not read.")


def _is_another_run(read_back: ReadBack, entry: Entry, other: Entry) -> bool:
    """Two prompts or seeds under greedy decoding give mostly equal replies, but not only those."""
    if times_agree(entry, other) is False:
        return True
    if _steps_in_names(other) and _steps_in_names(entry) - _steps_in_names(other):
        return True
    keys = entry[0].sample.fields, other[0].sample.fields
    is_variant = len(keys[0] - keys[1]) == len(keys[1] - keys[0]) == 1  # in the reply's name
    names = {re.sub(r"\d", "", own.family.files[0]) for own in (entry[0], other[0])}
    if not is_variant and (len(names) > 1 or entry[0] is other[0]):  # else only a date differs
        return False
    ours, theirs = read_back.texts(*entry), read_back.texts(*other)
    if not ours or len(ours) != len(theirs):
        return False
    return min(_share_missing(ours, theirs), _share_missing(theirs, ours)) > 0.1


def _steps_in_names(entry: Entry) -> set[int | float | None]:
    is_named = entry[1].entry.get("fields", {}).get("step_from_path")
    return set(map(step_from_path, entry[0].family.files if is_named else ()))


def _share_missing(texts: list[str], others: list[str]) -> float:
    """Of some of the texts, by their openings, since a copy may be cut short."""
    written = "".join("\0".join(others).split())
    openings = ["".join(text.split())[:_OPENING_CHARACTERS] for text in spread(texts, 48)]
    return sum(opening not in written for opening in openings) / len(openings)


def times_agree(entry: Entry, other: Entry) -> bool | None:
    """A copy keeps each reply's time or duration, and a rerun does not. None if nothing says."""
    is_comparable = entry[1].outputs[:1] == other[1].outputs[:1] or other[0].sample.is_whole
    if (
        entry[0].sample.fields != other[0].sample.fields
        or entry[0] is other[0]
        or not is_comparable
    ):
        return None
    theirs = {column.path: set(map(str, column.values)) for column in other[1].columns}
    times = (c for c in entry[1].columns if _TIMES.intersection(c.words) and c.varies)
    shares = [overlap(set(map(str, c.values)), theirs[c.path]) for c in times if c.path in theirs]
    return False if 0 in shares else True if shares and min(shares) == 1 else None


def drop_subsets(root: Path, verdicts: list[Verdict]) -> None:
    """A file whose every line is in a longer one beside it was filtered from that."""

    @lru_cache(maxsize=4)
    def lines_of(file: str) -> set[str]:
        return set(opening_of(root / file, _LARGEST_COMPARED).split("\n"))

    files = {v: v.family.files[0] for v in verdicts if v.readings and len(v.family.files) == 1}
    sizes = {verdict: size_of(root / file) for verdict, file in files.items()}
    small = [verdict for verdict in files if sizes[verdict] < _LARGEST_COMPARED]
    for part, whole in permutations(small[:_FILES_COMPARED], 2):
        is_named_after = whole.family.stem in part.family.stem and part.folder == whole.folder
        is_smaller = part.sample.keys == whole.sample.keys and sizes[part] < 0.9 * sizes[whole]
        if is_named_after and is_smaller and lines_of(files[part]) <= lines_of(files[whole]):
            for reading in part.readings:
                drop(part, reading, f"repeats the rollouts of {files[whole]}", is_copy=True)


def drop_printed_copies(root: Path, entries: list[Entry]) -> None:
    """A log may print several files' samples, rewrapped and cut short."""
    logs = [entry for entry in entries if entry[1].is_in_a_log and entry[0].readings]
    stored = [e for e in entries if logs and not e[1].is_in_a_log and is_read(e)]
    texts = ["\0".join("".join(t.split()) for t in telling(r.outputs)) for _, r in stored]
    search = FileSearch(root)

    def holder_of(printed: str) -> int | None:
        """Among the sampled texts, or else anywhere in the files."""
        opening = "".join(printed.split()).rstrip(".…")[:160]
        sampled = (number for number, own in enumerate(texts) if opening in own)
        is_long = len(printed) > _SHORTEST_CONTAINED
        filed = (n for n, (v, _) in enumerate(stored) if is_long and search.holds(v, printed))
        return next(chain(sampled, filed), None)

    for log in logs:
        probes = spread(telling(log[1].outputs), 2 * _TEXTS_COMPARED)
        found = [number for number in map(holder_of, probes) if number is not None]
        if len(found) > 0.7 * len(probes) and rollouts_in(log) <= 1.1 * sum(
            map(rollouts_in, stored)
        ):
            drop(*log, f"repeats the rollouts of {stored[found[0]][0].family.shown}", is_copy=True)


def _stem_path(entry: Entry) -> str:
    return split_extension(entry[0].family.template)[0]


def mostly_in(values: list[Any], known: set[str]) -> bool:
    """Whether four in five of the values are among the known texts."""
    return bool(values) and sum(str(v).strip() in known for v in values) > 0.8 * len(values)


def overlap(first: set[str], second: set[str]) -> float:
    """The share of the smaller set that is in the other."""
    return len(first & second) / max(1, min(len(first), len(second)))


def _may_repeat(copy: Entry, original: Entry) -> bool:
    """Two runs with greedy decoding may write the same texts, so likeness alone is not enough."""
    ours, theirs = copy[0], original[0]
    if ours is theirs:  # such as `errors` beside `results` in one document
        return rollouts_in(copy) * 1.1 < rollouts_in(original)
    would_lose_prompts = original[1].lacks_prompts and not copy[1].lacks_prompts
    is_only_printed = original[1].is_in_a_log and not copy[1].is_in_a_log
    would_lose_prompts = would_lose_prompts and rollouts_in(copy) * 3 > rollouts_in(original)
    if (would_lose_prompts or is_only_printed) and fullness(original) < fullness(copy):
        return False
    if rollouts_in(original) < 0.9 * rollouts_in(copy):
        return False
    folders = sorted(posixpath.dirname(v.family.template) for v in (ours, theirs))
    if ours.sample.fields != theirs.sample.fields or _have_other_inner_fields(original[1], copy[1]):
        same_name = ours.family.stem == theirs.family.stem
        return is_near(ours, theirs) or (same_name and ours.sample.fields < theirs.sample.fields)
    stems = sorted((without_slots(v.family.stem) for v in (ours, theirs)), key=len)
    is_related = stems[0] in stems[1] and folders[0] == folders[1]
    is_union = not _UNIONS.isdisjoint(re.split(r"[\W_]", theirs.family.stem))
    is_union = is_union or ours.is_one_rollout_a_file != theirs.is_one_rollout_a_file
    return is_related or (
        is_near(ours, theirs) and (is_union or rollouts_in(copy) * 1.5 < rollouts_in(original))
    )


def _have_other_inner_fields(first: Reading, second: Reading) -> bool:
    """Grades may be added inside each arm's object, so that the records' own keys stay the same."""
    ours, theirs = ({column.path for column in r.columns} for r in (first, second))
    return bool(first.name) and first.name == second.name and ours != theirs


def is_near(first: Verdict, second: Verdict) -> bool:
    """Whether one's folder is the other's, or lies within it."""
    folders = sorted(posixpath.dirname(v.family.template) + "/" for v in (first, second))
    return folders[0] == "/" or folders[1].startswith(folders[0])


def _is_excerpt_like(copy: Entry, original: Entry) -> bool:
    """Worth a search through the other's bytes."""
    is_apart = copy[0] is not original[0]
    is_twin = is_apart and copy[0].sample.keys == original[0].sample.keys
    is_twin |= is_apart and copy[1].role is original[1].role is Role.RESPONSE
    return (copy[0].sample.is_whole or is_twin) and len(original[1].outputs) < rollouts_in(original)


def _is_counterpart(copy: Entry, original: Entry) -> bool:
    """As many rollouts under other fields, as before and after grading. Two models share theirs."""
    is_as_long = abs(rollouts_in(copy) - rollouts_in(original)) <= 0.1 * rollouts_in(original)
    keys = copy[0].sample.fields, original[0].sample.fields
    has_only_a_line = original[1].role is Role.UNKNOWN and is_far_longer(copy, original)
    return is_as_long and all(keys) and keys[0] != keys[1] and not has_only_a_line


def _mostly_shared(texts: list[str], others: list[str]) -> bool:
    """Whether another source has these texts, perhaps with more or less of their prompts."""
    long = [other for other in others if len(other) > _SHORTEST_CONTAINED]
    found = [
        any(text in other or other in text for other in long)
        for text in texts
        if len(text) > _SHORTEST_CONTAINED
    ]
    return len(found) > 2 and sum(found) > 0.6 * len(found)


class FileSearch:
    """Looks for texts in whole files, until it has read `_BYTES_SEARCHED` of them."""

    def __init__(self, root: Path) -> None:
        self._root, self._budget = root, _BYTES_SEARCHED
        self._contents: dict[Verdict, str] = {}

    def holds(self, verdict: Verdict, text: str) -> bool:
        """Whether a family's files have the text, as JSON, CSV or a log would write it."""
        if verdict not in self._contents:
            self._contents[verdict] = self._read(verdict.family.files[:500])
        forms = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
        written = dict.fromkeys((*forms, text.replace('"', '""'), text))
        return any(form in self._contents[verdict] for form in written)

    def _read(self, files: list[str]) -> str:
        size = sum(size_of(self._root / file) for file in files)
        if size > self._budget:
            return ""
        self._budget -= size
        return "".join(opening_of(self._root / file, size) for file in files)
