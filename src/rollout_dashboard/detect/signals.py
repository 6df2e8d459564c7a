"""Evidence that a file holds rollouts, in whole points. Three make it a source."""

from __future__ import annotations

import re
from typing import NamedTuple

from .names import vocabulary, words

THRESHOLD = 3
LONG = 200

_DIRECTORIES = vocabulary("rollout sample output trajectory generation")
OUTPUT_FILES = _DIRECTORIES | vocabulary(
    "completion response prediction pred answer result transcript episode trace traj review gen"
    " generated judgment conversation dialogue"
)
_GENERATED_FILES = vocabulary("generation completion prediction rollout")
_LOOSELY_OUTPUTS = vocabulary("out infer inference")
# Attempts that were sorted by how they went. `words` makes "successe" of "successes".
_OUTCOME_FILES = vocabulary("success successe successful failure failed solved unsolved wrong")
_DATASET_FILES = vocabulary("data dataset prompt question problem task train test dev valid val")
_STEP_DIRECTORY = re.compile(r"(?:^|/)(?:iteration|step|epoch)_[^/]*/")


class Signal(NamedTuple):
    points: int
    reason: str

    def __str__(self) -> str:
        return f"{self.points:+d} {self.reason}"


def total(signals: list[Signal]) -> int:
    """The file's score."""
    return sum(signal.points for signal in signals)


def is_named_like_a_dataset(path: str) -> bool:
    """Such as `data/train.jsonl`, with no word for outputs in the name or the folder."""
    named = {word for part in path.split("/")[-2:] for word in words(part)}
    return bool(named & _DATASET_FILES) and not named & OUTPUT_FILES


def is_named_for_prompts(path: str) -> bool:
    """Such as `prompts/7.txt` or `questions.jsonl`."""
    return bool({"prompt", "question"}.intersection(words(path)))


def path_signals(path: str) -> list[Signal]:
    """What the names of a file and its directories add."""
    *directories, name = path.split("/")
    signals = []
    if found := next((d for d in directories if _DIRECTORIES & set(words(d))), None):
        signals.append(Signal(1, f"in a directory named {found}/"))
    if _STEP_DIRECTORY.search(path):
        signals.append(Signal(1, "in a step's directory"))
    if _GENERATED_FILES & set(words(name)):
        signals.append(Signal(2, "the file is named for generated text"))
    elif (OUTPUT_FILES | _LOOSELY_OUTPUTS) & set(words(name)):
        signals.append(Signal(1, "the file is named for outputs"))
    elif _OUTCOME_FILES & set(words(name)):
        signals.append(Signal(1, "the file is named for an outcome"))
    return signals
