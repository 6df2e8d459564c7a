"""Each side's mean on each task, matched with the other side's, and tested.

A task is one piece of evidence however many rollouts answer it.
"""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...index.aggregate import Estimate, count, least, total
from ...index.selection import Selection
from .sides import SEED, Side, shared_stems
from .significance import Test, mean, paired_test, unpaired_test, welch_test

PROMPT_HASH = re.compile(r"[0-9a-f]{12}")  # what names a task when the run does not
_PROMPTS_CHECKED = 24
# Fewer shared tasks than both of these say less than all the tasks do unpaired.
_FEWEST_PAIRS, _LEAST_PAIRED_SHARE = 10, 0.25
_LARGEST = 1e100  # larger values are no measurements, and their squares would overflow


class Cell(NamedTuple):
    """The rollouts of one task in one source and replicate."""

    source: str
    stem: str
    task: str | None
    run: str
    seed: str
    known: int  # rollouts that have a value
    total: float
    rowid: int  # of the first


Tasks = dict[Hashable, list[Cell]]


@dataclass
class Pairing:
    a: Tasks
    b: Tasks
    by: str | None  # "task", "prompt", or None when unpaired
    shared: list[Hashable]
    prompts_differ: bool = False  # although the tasks have the same names
    replicates: tuple[dict[str, float], dict[str, float]] = field(default_factory=lambda: ({}, {}))

    def means(self, keys: Iterable[Hashable] | None = None) -> tuple[list[float], list[float]]:
        """Each side's mean on each compared task, or on those of them that are named."""
        wanted = list(keys) if keys is not None else self.shared if self.by else None
        first, second = (
            [task_mean(side[key]) for key in (side if wanted is None else wanted) if key in side]
            for side in (self.a, self.b)
        )
        return first, second

    def test(self, keys: Iterable[Hashable] | None = None) -> Test | None:
        """None if a side has no task."""
        first, second = self.means(keys)
        if not (first and second):
            return None
        return paired_test(first, second) if self.by else unpaired_test(first, second)

    def replicate_test(self) -> Test | None:
        """The test across runs or seeds. None unless both sides have several."""
        first, second = (list(side.values()) for side in self.replicates)
        return welch_test(first, second) if min(len(first), len(second)) > 1 else None


def task_mean(cells: list[Cell]) -> float:
    if len(cells) == 1:
        return cells[0].total / cells[0].known
    return math.fsum(cell.total for cell in cells) / sum(cell.known for cell in cells)


def cells_of(side: Side, of: str, replicate_column: str = "") -> list[Cell]:
    """A side's totals of the column `of`. Rollouts without a value are left out."""
    sources = {source.name: (source, source.stem) for source in side.sources}
    split = replicate_column or ("file" if _has_file_per_seed(side) else "source")
    figures = [count(of), total(of), least("rowid")]
    unnamed = side.rollouts.where_equal(task=None)
    parts: tuple[tuple[Selection, list[str]], ...] = (
        (side.rollouts.filtered("-task:none"), []),
        (unnamed.filtered("-group:none"), ["step", "group"]),
        (unnamed.filtered("group:none"), ["rowid"]),
    )
    cells = []
    for rollouts, cluster in parts if unnamed.exists() else parts[:1]:
        rows = rollouts.aggregate(["source", "task", split, *cluster], figures)
        for name, task, part, *_, known, summed, rowid in rows:
            if not known or summed is None or not abs(summed) < _LARGEST:
                continue
            source, stem = sources[name]
            if replicate_column:
                run, seed = "", f"{replicate_column}={part}"
            else:
                in_name = source.own_name if stem != source.own_name else ""
                in_file = SEED.findall(part)[-1:] if split == "file" and not in_name else []
                run, seed = source.run, _seed_in(in_name) or "".join(in_file)
            cells.append(Cell(name, stem, task, run, seed, known, summed, rowid))
    return cells


def _seed_in(name: str) -> str:
    return match[0] if (match := SEED.search(name)) else name


def _has_file_per_seed(side: Side) -> bool:
    return any(SEED.search(file) for file in side.rollouts.distinct_values("file", 1))


def pair(a: Side, b: Side, cells: tuple[list[Cell], list[Cell]], copies: set[str]) -> Pairing:
    """By task, else by prompt, else not at all. `copies` are runs that repeat another."""
    # Two benchmarks may both have a task 0.
    by_stem = bool(shared_stems(a, b)) and max(len(a.stems), len(b.stems)) > 1
    first, second = (_keyed(own, by_stem, None) for own in cells)
    found = Pairing(first, second, "task", [key for key in first if key in second])
    if all(PROMPT_HASH.fullmatch(cell.task or "") for own in cells for cell in own):
        found.by = "prompt"
    else:
        found.prompts_differ = _prompts_differ(a, b, found)
        if found.prompts_differ or 2 * len(found.shared) < min(len(first), len(second)):
            first, second = (
                _keyed(own, by_stem, _prompts(side, own))
                for side, own in zip((a, b), cells, strict=True)
            )
            other = Pairing(first, second, "prompt", [key for key in first if key in second])
            if _is_enough(other) and (
                found.prompts_differ or len(other.shared) > len(found.shared)
            ):
                found = other
    if not _is_enough(found):
        found.by = None
    found.replicates = _replicates(found, found.a, copies), _replicates(found, found.b, copies)
    return found


def _is_enough(pairing: Pairing) -> bool:
    smaller = min(len(pairing.a), len(pairing.b))
    return len(pairing.shared) >= max(1, min(_FEWEST_PAIRS, _LEAST_PAIRED_SHARE * smaller))


def _keyed(cells: list[Cell], by_stem: bool, prompts: dict[int, bytes] | None) -> Tasks:
    tasks: Tasks = {}
    for cell in cells:
        name: Any = cell.task if prompts is None else prompts.get(cell.rowid)
        key = cell.stem if by_stem else "", cell.rowid if name is None else name
        tasks.setdefault(key, []).append(cell)
    return tasks


def _prompts(side: Side, cells: list[Cell]) -> dict[int, bytes]:
    """A digest of each cell's prompt, by its first rollout."""
    return dict(_digests(side, sorted(cell.rowid for cell in cells)))


def _digests(side: Side, rowids: list[int]) -> Iterator[tuple[int, bytes]]:
    """Only what the user said before the first answer counts, so system prompts may differ."""
    for rowid, rollout in side.rollouts.load(rowids):
        asked = []
        for message in rollout.messages:
            if message["role"] == "assistant" and not message.get("context"):
                break
            asked += message["content"].split() if message["role"] == "user" else []
        if asked:
            text = " ".join(asked).encode("utf-8", "replace")
            yield rowid, hashlib.blake2b(text, digest_size=12).digest()


def _prompts_differ(a: Side, b: Side, pairing: Pairing) -> bool:
    """Tasks that are named by their row number match wrongly when a data set is shuffled."""
    keys = pairing.shared[:: max(1, len(pairing.shared) // _PROMPTS_CHECKED)]
    rowids = [(pairing.a[key][0].rowid, pairing.b[key][0].rowid) for key in keys]
    first = dict(_digests(a, [ours for ours, _ in rowids]))
    second = dict(_digests(b, [theirs for _, theirs in rowids]))
    same = [first[x] == second[y] for x, y in rowids if x in first and y in second]
    return 2 * sum(same) < len(same)


def _replicates(pairing: Pairing, tasks: Tasks, copies: set[str]) -> dict[str, float]:
    """The mean over the compared tasks of each run, or of each seed within a run."""
    compared = [tasks[key] for key in pairing.shared] if pairing.by else list(tasks.values())
    if len(names := {(cell.run, cell.seed) for cells in compared for cell in cells}) == 1:
        return {" ".join(names.pop()).strip(): mean([task_mean(cells) for cells in compared])}
    # Seeds that each have their own tasks seed the environment, and repeat nothing.
    repeated = sum(len({cell.seed for cell in cells}) > 1 for cells in compared)
    by_seed = 2 * repeated >= len(compared) or any(not cells[0].run for cells in compared[:1])
    has_originals = any(cell.run not in copies for cells in compared for cell in cells)
    means: dict[str, list[float]] = {}
    for cells in compared:
        own: dict[str, list[Cell]] = {}
        for cell in cells:
            if not (has_originals and cell.run in copies):
                name = f"{cell.run} {cell.seed if by_seed else ''}".strip()
                own.setdefault(name, []).append(cell)
        for name, same in own.items():
            means.setdefault(name, []).append(task_mean(same))
    return {name: mean(means[name]) for name in sorted(means)}


def task_estimate(cells: list[Cell]) -> Estimate:
    """The mean over tasks, each counted once, as the comparison counts them."""
    means = [task_mean(own) for own in _keyed(cells, True, None).values()]
    size, summed = len(means), math.fsum(means)
    squares = math.fsum(value * value for value in means)
    others = sum(value not in (0, 1) for value in means)
    return Estimate((), size, size, size, summed, squares, summed, size, others)
