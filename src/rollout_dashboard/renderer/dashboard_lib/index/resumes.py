"""Tell from the order of a log's steps where training was resumed from a checkpoint.

A resume writes steps a second time, so they hold about twice the usual number of rollouts.
Asynchronous steps, ranks that append in turn and tasks written one after another also make the
step go back, but leave every step with the usual number.
"""

from __future__ import annotations

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

_NEARBY_STEPS = 9  # the usual size of a step is taken from this many before a restart
_ROTATION = re.compile(r"([._-]([0-9][0-9T_:-]*|old|prev|previous|gz|zst|zstd|bz2|xz))+(?=\.|$)")
_WRITER = re.compile(r"(?:rank|worker|shard|node|proc|process|gpu|actor|replica)[._-]?([0-9]+)")


class Block(NamedTuple):
    """Neighbouring rollouts of one step, by their first and last rowid."""

    step: float
    first: int
    last: int
    size: int


@dataclass
class Resume:
    from_step: float
    abandoned: list[Block]


class Evidence(Protocol):
    """What only the rollouts themselves can tell."""

    def tasks(self, blocks: Sequence[Block]) -> list[tuple[int, str | None]]:
        """Each rollout's rowid and task."""

    def differ_in_kind(self, before: Sequence[Block], after: Sequence[Block]) -> bool:
        """Whether a logged label, such as a rank or an epoch, sets the two apart."""


def find_resumes(files: dict[str, list[Block]], evidence: Evidence) -> list[Resume]:
    """The resumes of one source, given each file's blocks in the order written."""
    resumes: list[Resume] = []
    surviving = {}
    for path, blocks in files.items():
        kept = _join(_passes(blocks), evidence, resumes)
        surviving[path] = _without_repeated_batches(kept, evidence, resumes)
    if len(files) > 1:
        _join(_generations(surviving), evidence, resumes)
    return resumes


def rotation_stem(path: str) -> str:
    """What the rotated forms of a log share: `a.jsonl` for `a.jsonl.1.gz` and `a.old.jsonl`."""
    folder, slash, name = path.rpartition("/")
    return folder + slash + _ROTATION.sub("", name)


class _Pass(NamedTuple):
    """Blocks that were written without going back."""

    blocks: list[Block]
    is_same_log: bool = True  # it continues the file before it, or a rotated form of that file
    may_resume: bool = True


def _passes(blocks: list[Block]) -> list[_Pass]:
    drops = {
        place: before.step - block.step
        for place, (before, block) in enumerate(itertools.pairwise(blocks), 1)
        if block.step < before.step
    }
    visits = Counter(block.step for block in blocks)
    interleaves = len(drops) >= 5 and 2 * sum(n > 1 for n in visits.values()) > len(visits)
    # A crash loop goes back as often as a shuffled log does, but always to the same step.
    is_shuffled = len({blocks[place].step for place in drops}) >= max(5, len(visits) / 4)
    if interleaves or is_shuffled:
        # The step goes back all along, so only an unusually deep drop can be a restart.
        usual = sorted(drops.values())[(len(drops) - 2) * 9 // 10]
        drops = {place: depth for place, depth in drops.items() if depth > 2.5 * usual}
    cuts = [0, *drops, len(blocks)]
    return [_Pass(blocks[start:stop]) for start, stop in itertools.pairwise(cuts)]


def _generations(files: dict[str, list[Block]]) -> list[_Pass]:
    """Files in the order of their first step. Those that start together were written together."""

    def start(path: str) -> float:
        return min(block.step for block in files[path])

    passes: list[_Pass] = []
    stems: set[str] = set()
    writers: set[str] = set()
    for _, group in itertools.groupby(sorted(files, key=start), start):
        paths = list(group)
        current = [path for path in paths if rotation_stem(path) == path]
        is_rotated = len(paths) == 2 and current == [*{rotation_stem(path) for path in paths}]
        cohorts = [[p for p in paths if p not in current], current] if is_rotated else [paths]
        for cohort in cohorts:
            names = {rotation_stem(path) for path in cohort}
            numbers = {number for path in cohort for number in _WRITER.findall(path.lower())}
            is_new_writer = bool(numbers and writers and not numbers & writers)
            blocks = [block for path in cohort for block in files[path]]
            passes.append(_Pass(blocks, bool(names & stems), not is_new_writer))
            stems |= names
            writers |= numbers
    return passes


def _join(passes: list[_Pass], evidence: Evidence, resumes: list[Resume]) -> list[Block]:
    """The blocks that survive. What each pass abandons is added to `resumes`."""
    kept: list[Block] = []
    sizes, totals = Counter[float](), _sizes(b for one in passes for b in one.blocks)
    for current in passes:
        if current.may_resume and _is_resume(kept, sizes, totals, current, evidence):
            step = min(block.step for block in current.blocks)
            resumes.append(Resume(step, [block for block in kept if block.step >= step]))
            kept = [block for block in kept if block.step < step]
            sizes = _sizes(kept)
        kept += current.blocks
        sizes.update(_sizes(current.blocks))
    return kept


def _is_resume(
    kept: list[Block],
    before: Counter[float],
    totals: Counter[float],
    new: _Pass,
    evidence: Evidence,
) -> bool:
    """`before` counts the steps of `kept`, and `totals` those of the whole log."""
    after = _sizes(new.blocks)
    repeated = sorted(step for step in after if step in before)
    if not repeated:
        return False
    goes_further = max(after) > max(before)
    if not (new.is_same_log or goes_further):
        return False
    # The step at which the first attempt died, and the one being written now, may be partial.
    whole = [step for step in repeated if step not in (max(before), max(after))] or repeated[:1]
    old, again = (sum(sizes[step] for step in whole) / len(whole) for sizes in (before, after))
    if earlier := sorted(step for step in before if step < min(after))[-_NEARBY_STEPS:]:
        usual = statistics.median(before[step] for step in earlier)
    elif goes_further and new.is_same_log and min(after) == min(before):
        usual = statistics.median(totals[step] for step in totals if step not in before)
    else:
        return False
    if old + again < 1.5 * usual or again < usual / 2:
        return False
    shared = set(repeated)
    first, second = ([b for b in blocks if b.step in shared] for blocks in (kept, new.blocks))
    if not earlier and not _same_tasks(first, second, evidence):
        return False  # epochs, tasks and ranks also start from the first step, with other prompts
    return not evidence.differ_in_kind(first, second)


def _same_tasks(first: list[Block], second: list[Block], evidence: Evidence) -> bool:
    step = min(block.step for block in first)
    old, again = (
        {task for _, task in evidence.tasks([b for b in blocks if b.step == step])} - {None}
        for blocks in (first, second)
    )
    return bool(old) and old <= again


def _without_repeated_batches(
    blocks: list[Block], evidence: Evidence, resumes: list[Resume]
) -> list[Block]:
    """A run that died within a step and began that step again never makes the step go back."""
    usual, count = Counter(block.size for block in blocks).most_common(1)[0]
    if count < max(3, 0.75 * len(blocks)):
        return blocks
    kept = []
    for block in blocks:
        extra = block.size - usual
        rows = evidence.tasks([block]) if 0 < extra <= usual else []
        tasks = [task for _, task in rows]
        is_repeat = len(set(tasks[:extra])) > 1 and tasks[:extra] == tasks[extra : 2 * extra]
        if is_repeat and len(rows) == block.size:
            dropped = Block(block.step, block.first, rows[extra - 1][0], extra)
            redone = Block(block.step, rows[extra][0], block.last, usual)
            if not evidence.differ_in_kind([dropped], [redone]):
                resumes.append(Resume(block.step, [dropped]))
                kept.append(redone)
                continue
        kept.append(block)
    return kept


def _sizes(blocks: Iterable[Block]) -> Counter[float]:
    sizes = Counter[float]()
    for block in blocks:
        sizes[block.step] += block.size
    return sizes
