"""Evidence that a file holds rollouts. Three points make it a source."""

from __future__ import annotations

import re
from typing import NamedTuple

from .columns import Columns
from .exchange import Content
from .names import Role, vocabulary, words
from .score import Score

THRESHOLD = 3
LONG = 200

_DIRECTORIES = vocabulary("rollout sample output trajectory generation")
OUTPUT_FILES = _DIRECTORIES | vocabulary(
    "completion response prediction pred answer result transcript episode trace traj review gen"
    " generated judgment conversation dialogue"
)
_GENERATED_FILES = vocabulary("generation completion prediction rollout")
_LOOSELY_OUTPUTS = vocabulary("out infer inference")
_DATASET_FILES = vocabulary("data dataset prompt question problem task train test dev valid val")
_STEP_DIRECTORY = re.compile(r"(?:^|/)(?:iteration|step|epoch)_[^/]*/")
_STEP_FILE = re.compile(r"(?<![a-z])(?:step|iter|iteration)[_-]?\d[^/]*$")
_PROVENANCE = vocabulary(
    "model model_name model_id generator step global_step iteration"
    " finish_reason stop_reason finish"
)
_OF_KIND = {
    "messages": (3, "a list of messages"),
    "pair": (3, "a chosen and a rejected text"),
    "turn markers": (3, "text with `Turn N - Speaker:` markers"),
    "template": (3, "text in a chat template"),
    "named": (3, "a field named as a model's output"),
    "ambiguous": (1, "a field whose name may mean a model's output"),
    "unnamed": (1, "prose that varies"),
}


class Signal(NamedTuple):
    points: int
    reason: str

    def __str__(self) -> str:
        return f"{self.points:+d} {self.reason}"


def total(signals: list[Signal]) -> int:
    return sum(signal.points for signal in signals)


def path_signals(path: str) -> list[Signal]:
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
    return signals


def content_signals(
    columns: Columns, content: Content, score: Score | None, path: str
) -> list[Signal]:
    output, prompt = content.output, content.prompt
    points, reason = _OF_KIND[content.kind]
    is_alone = len(output.cells) == 1 and not prompt and not (score and output.is_prose)
    if content.kind == "named" and is_alone and not output.conversations:
        points = 1 if output.is_prose else 0  # `"output": "runs/a"` is a setting
    signals = [Signal(points, f"{reason}: {output.spelled}"), *path_signals(path)]
    if output.length >= LONG:
        signals.append(Signal(1, f"long text: {output.spelled}"))
    is_named_for_inputs = words(path.rpartition("/")[2])[0:1] in (("prompt",), ("question",))
    if is_named_for_inputs and content.kind == "messages" and not score:
        signals.append(Signal(-3, "named as prompts, with no score"))
    is_doubtful = points < THRESHOLD
    if prompt and min(prompt.length, output.length) >= LONG and content.kind != "unnamed":
        signals.append(Signal(3, "a long prompt and a long completion"))
    elif prompt and is_doubtful and (content.kind != "unnamed" or _is_only_reply(columns)):
        signals.append(Signal(1, f"a prompt beside it: {prompt.spelled}"))
    return signals + (_circumstances(columns, content, score, path) if is_doubtful else [])


def _is_only_reply(columns: Columns) -> bool:
    return sum(column.is_text and column.is_prose for column in columns.all) == 2


def _circumstances(
    columns: Columns, content: Content, score: Score | None, path: str
) -> list[Signal]:
    """What tells a model's answers from a dataset's, when the field's name does not."""
    near = [c for c in columns.beside(content.levels) if c is not content.output and c.values]
    signals = []
    if score and score.is_named:
        is_summary = len(content.output.cells) == 1 and not content.prompt
        signals.append(Signal(1 if is_summary else 2, "a score beside it"))
    if content.prompt and any(c.role is Role.REFERENCE and c.is_text for c in near):
        signals.append(Signal(1, "a reference answer beside it"))
    has_provenance = any(column.phrase in _PROVENANCE for column in near)
    if len(content.output.cells) > 1 and (has_provenance or _STEP_FILE.search(path)):
        signals.append(Signal(1, "a model, a step or a finish reason beside it"))
    named = {word for part in path.split("/")[-2:] for word in words(part)}
    if not signals and named & _DATASET_FILES and not named & OUTPUT_FILES:
        signals.append(Signal(-3, "named like a dataset, with no score, model or step"))
    return signals
