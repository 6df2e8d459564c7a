"""What can be compared, which two are by default, and on which source and steps."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...index.aggregate import count
from ...index.query import QueryError, filters_in, parse_query, term
from ...index.selection import Selection
from ..narrowing import joined, step_term

SEED = re.compile(r"(?<![a-z])(?:seed|rep(?:eat|licate)?)[-_= ]?[0-9]+(?!\.?[0-9])", re.IGNORECASE)
_NUMBERED_RUN = re.compile(r"(?<=[-_/ ])(?:run|trial)[-_= ]?[0-9]+$", re.IGNORECASE)
_STEP_RANGE = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?:\.\.(-?[0-9]+(?:\.[0-9]+)?))?")
_LATE_SHARE = 0.25
_TASKS_TRIED, _REWARDS_TRIED = 200, 8


class Source(NamedTuple):
    name: str
    run: str
    own_name: str  # without the run's name
    rollouts: int
    steps: tuple[float, ...]

    @property
    def stem(self) -> str:
        """The name that it has in common with the same source of other runs and seeds."""
        return without_seed(self.own_name)


class Choice(NamedTuple):
    """A run, a source, or the seeds of one experiment, as a side to compare."""

    label: str
    query: str
    kind: str  # "seeds", "run", "source" or "steps"


@dataclass(frozen=True)
class Side:
    label: str
    asked: str  # as it was chosen
    query: str  # with the source and steps that it was narrowed to
    rollouts: Selection
    sources: tuple[Source, ...]
    steps: tuple[float, float] | None = None  # if it was narrowed to them

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(source.run for source in self.sources))

    @property
    def stems(self) -> list[str]:
        """Its kinds of source, the largest first."""
        ordered = sorted(self.sources, key=lambda source: -source.rollouts)
        return list(dict.fromkeys(source.stem for source in ordered))

    @property
    def all_steps(self) -> list[float]:
        return sorted({step for source in self.sources for step in source.steps})

    def described(self) -> dict[str, Any]:
        """Its name and the rollouts that it stands for, as JSON."""
        return {
            "label": self.label,
            "choice": self.asked,
            "query": self.query,
            "runs": self.runs,
            "steps": self.steps and list(self.steps),
        }

    def reward_names(self) -> list[str]:
        """The parts of the reward, as its first rollouts log them."""
        loaded = self.rollouts.load(self.rollouts.rowids(limit=_REWARDS_TRIED))
        parts = [rollout.meta.get("rewards") for _, rollout in loaded]
        return sorted({str(name) for own in parts if isinstance(own, dict) for name in own})

    def on(self, stem: str) -> Side:
        """Only the sources of one kind."""
        kept = tuple(source for source in self.sources if source.stem == stem)
        if len(kept) == len(self.sources):
            return self
        query = any_of("source", [source.own_name for source in kept] or [stem])
        return dataclasses.replace(self._narrowed(query), sources=kept)

    def within(self, low: float, high: float) -> Side:
        """Only a range of steps."""
        return dataclasses.replace(self._narrowed(step_term(low, high)), steps=(low, high))

    def _narrowed(self, query: str) -> Side:
        rollouts = self.rollouts.filtered(query)
        return dataclasses.replace(self, query=joined(self.query, query), rollouts=rollouts)


def without_seed(name: str) -> str:
    """`tasa_seed42` and `tasa_seed43` are both `tasa`."""
    bare = _NUMBERED_RUN.sub("", SEED.sub("", name))
    return name if bare == name else re.sub(r"([-_/ ])[-_/ ]+", r"\1", bare).strip("-_/ .")


def any_of(column: str, values: Iterable[str]) -> str:
    """The query for any of these values."""
    terms = [term(column, value) for value in dict.fromkeys(values)]
    return terms[0] if len(terms) == 1 else f"({' OR '.join(terms)})"


def sources_of(chosen: Selection, runs: list[str]) -> tuple[Source, ...]:
    """The sources that have a rollout among these."""
    found: dict[str, dict[float | None, int]] = {}
    for name, step, rollouts in chosen.aggregate(["source", "step"], [count()]):
        found.setdefault(name, {})[step] = rollouts
    sources = []
    for name, steps in sorted(found.items()):
        owners = (run for run in runs if name.startswith(f"{run}: "))
        run = runs[0] if len(runs) == 1 else max(owners, key=len, default="")
        own_name = name if len(runs) == 1 else name.removeprefix(f"{run}: ")
        known = tuple(step for step in steps if step is not None)
        sources.append(Source(name, run, own_name, sum(steps.values()), known))
    return tuple(sources)


def choices(sources: tuple[Source, ...], labels: dict[str, str]) -> list[Choice]:
    """Experiments with several seeds, then runs, then sources. `labels` is by run, in order."""
    if len(labels) == 1:
        names = {source.name: source.name for source in sources}
        return _with_seeds("source", names)
    runs = {source.run for source in sources}
    found = _with_seeds("run", {name: label for name, label in labels.items() if name in runs})
    return found + [
        Choice(f"{labels[s.run]}: {s.own_name}", term("source", s.name), "source")
        for s in sources
        if s.run in labels and sum(other.run == s.run for other in sources) > 1
    ]


def _with_seeds(column: str, labels: dict[str, str]) -> list[Choice]:
    experiments: dict[str, list[str]] = {}
    for name, label in labels.items():
        experiments.setdefault(without_seed(label), []).append(name)
    seeds = [
        Choice(f"{stem} ({len(names)} seeds)".strip(), any_of(column, names), "seeds")
        for stem, names in experiments.items()
        if 1 < len(names) < len(labels)
    ]
    return seeds + [Choice(label, term(column, name), column) for name, label in labels.items()]


def default_pair(
    chosen: Selection, sources: tuple[Source, ...], offered: list[Choice]
) -> tuple[Choice, Choice] | None:
    """The first two experiments or runs, two sources with tasks in common, or early and late."""
    for kind in "seeds", "run":
        if len(alike := [choice for choice in offered if choice.kind == kind]) > 1:
            return alike[0], alike[1]
    if not sources:
        return None
    largest = max(sources, key=lambda source: source.rollouts)
    tasks = chosen.where_equal(source=largest.name).distinct_values("task", _TASKS_TRIED)
    sharing = set(chosen.where_in("task", tasks).distinct_values("source", len(sources)))
    rivals = [source for source in sources if source.name in sharing]
    if len(rivals) < 2 and len(steps := largest.steps) > 1:
        scope = term("source", largest.name) if len(sources) > 1 else ""
        reach = _late_count(len(steps))
        early, late = (
            Choice(
                steps_text(part[0], part[-1]), joined(scope, step_term(part[0], part[-1])), "steps"
            )
            for part in (steps[:reach], steps[-reach:])
        )
        return early, late
    pair = [
        Choice(s.name, term("source", s.name), "source") for s in (rivals[1:] and rivals) or sources
    ]
    return (pair[0], pair[1]) if len(pair) > 1 else None


def shared_stems(a: Side, b: Side) -> list[str]:
    """The kinds of source that both sides have."""
    return [stem for stem in a.stems if stem in b.stems]


def default_stem(a: Side, b: Side) -> str | None:
    """A mean over training and evaluation describes neither, so training runs use one source."""
    shared = shared_stems(a, b)
    is_mixed = max(len(a.stems), len(b.stems)) > 1
    is_training = any(len(source.steps) > 1 for source in (*a.sources, *b.sources))
    return shared[0] if shared and is_mixed and is_training else None


def in_steps(a: Side, b: Side, wanted: str) -> tuple[Side, Side]:
    """Narrow both sides to `late` steps, `all`, or a range such as `100..200`.

    By default late steps are used for different runs or sources, unless a query names steps.
    """
    if wanted not in ("", "late", "all"):
        return a.within(*step_range(wanted)), b.within(*step_range(wanted))
    if wanted == "all" or (not wanted and (names_steps(a) or names_steps(b) or _overlap(a, b))):
        return a, b
    first, second = a.all_steps, b.all_steps
    if min(len(first), len(second)) < 2 or first[-1] <= second[0] or second[-1] <= first[0]:
        return late(a), late(b)
    # A run that got further would otherwise win by having trained for longer.
    end = min(first[-1], second[-1])
    reached = [[step for step in steps if step <= end] for steps in (first, second)]
    start = min(steps[-_late_count(len(steps))] for steps in reached)
    return a.within(start, end), b.within(start, end)


def late(side: Side) -> Side:
    """The last quarter of a side's own steps, if it has several."""
    steps = side.all_steps
    return side.within(steps[-_late_count(len(steps))], steps[-1]) if len(steps) > 1 else side


def step_range(text: str) -> tuple[float, float]:
    """The ends of `100..200`, or of `100` alone."""
    if not (match := _STEP_RANGE.fullmatch(text)):
        raise QueryError(
            f"Steps must be late, all, or a range such as 100..200, not {text[:40]!r}."
        )
    low, high = sorted(float(n) if "." in n else int(n) for n in (match[1], match[2] or match[1]))
    return low, high


def steps_text(low: float, high: float) -> str:
    return f"step {low}" if low == high else f"steps {low}-{high}"


def names_steps(side: Side) -> bool:
    return any(part.field == "step" for part in filters_in(parse_query(side.query)))


def _overlap(a: Side, b: Side) -> bool:
    return bool({source.name for source in a.sources} & {source.name for source in b.sources})


def _late_count(steps: int) -> int:
    return math.ceil(steps * _LATE_SHARE)
