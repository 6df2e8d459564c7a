"""Choose a rollout's id, step, group and task, and its reference answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...renderer.dashboard_lib.fieldpath import Path, Wild
from ...renderer.dashboard_lib.formats.dialects import normalise
from ...renderer.dashboard_lib.values import (
    step_from_path,
    step_in_name,
    to_label,
    to_number,
    to_step,
)
from .columns import Cell, Column, Columns
from .exchange import Content
from .names import Role, vocabulary

# Each in order of preference.
_STEPS = (
    *("global_step", "train_step", "training_step", "step", "iteration", "iter", "update"),
    *("step_idx", "step_id", "step_num", "step_number", "iter_num", "iteration_idx", "it"),
    *("checkpoint_step", "eval_step", "policy_step", "rl_step", "trainer_step", "current_step"),
    *("rollout_step", "grpo_step", "ppo_step", "optimizer_step", "opt_step", "update_step"),
    *("checkpoint", "ckpt", "epoch"),
)
_BATCHES = ("batch", "batch_idx", "batch_index", "batch_num", "i_batch")
_GROUPS = ("group_id", "group", "group_idx", "group_index", "group_key", "gid")
_MODELS = ("model", "model_name", "model_id")
_PROBLEMS = vocabulary("task problem prompt question example instance query doc item puzzle case")
_IDS = vocabulary("id idx index uid uuid key name number no")
_OWN_IDS = vocabulary(
    "rollout trajectory traj episode sample response completion generation answer"
)
_BARE_IDS = ("id", "uid", "uuid", "qid", "idx", "index", "unique_id", "custom_id")
_CATEGORIES = (
    *("task", "task_name", "env", "env_name", "environment", "category", "subject", "topic"),
    *("dataset", "data_source", "domain", "split"),
)
_REPEATS = vocabulary("trial attempt repeat rep repetition")
_REPEATS |= {f"{a}_{b}" for a in _REPEATS | _OWN_IDS - {"answer"} for b in ("idx", "index", "num")}
_FILE_OF_A_GROUP = re.compile(r"(?<![a-z])(?:group|problem|question|prompt)[_-]?\d", re.IGNORECASE)
_PASSES = vocabulary("round run seed")

Key = Callable[[Cell], Any]


@dataclass
class Labels:
    fields: dict[str, Any] = field(default_factory=dict)  # paths, and specifications as written
    notes: list[str] = field(default_factory=list)
    prompts_recur: bool = False  # the same prompt is in several of the sampled files


class Labeller:
    def __init__(self, columns: Columns, content: Content, file_of: list[str]) -> None:
        """`file_of` has the file that each sampled record came from."""
        self._columns, self._content, self._file_of = columns, content, file_of
        self._cells = content.cells
        self._near = [c for c in columns.beside(content.levels) if c is not content.output]
        self._scalars = [c for c in self._near if c.mostly(str, int, float) and c.length < 200]
        self._prompts = {cell: self._prompt_at(cell) for cell in self._cells}
        self._steps: dict[Cell, Any] = {}
        self._labels = Labels()

    def choose(self, *, path_has_step: bool, one_file_is_one_step: bool) -> Labels:
        self._choose_step(path_has_step)
        if not self._steps and one_file_is_one_step:
            self._steps = {cell: step_from_path(self._file_of[cell[0]]) for cell in self._cells}
        self._choose_group()
        self._keep_models_apart()
        self._choose_id()
        self._choose_extras()
        seen = {
            (prompt, self._file_of[cell[0]]) for cell, prompt in self._prompts.items() if prompt
        }
        self._labels.prompts_recur = len(seen) > len({prompt for prompt, _ in seen})
        return self._labels

    def _prompt_at(self, cell: Cell) -> str | None:
        prompt, output = self._content.prompt, self._content.output
        if prompt and len(prompt.levels) < len(cell):
            paths = self._content.fields.get("content_prompt")
            parts = [self._columns.get(p) for p in paths] if isinstance(paths, list) else [prompt]
            return repr([part.at(cell) for part in parts if part])
        if key := re.fullmatch(r"\$keys\[(\d)]", str(self._content.fields.get("content_prompt"))):
            return str(cell[int(key[1]) + 1])
        value = output.at(cell)
        if output.conversations and isinstance(value, list):
            return repr(_opening_of(value)) if _opening_of(value) else None
        return None

    def _choose_step(self, path_has_step: bool) -> None:
        fields = self._labels.fields
        named = [c for c in self._scalars if c.phrase in _STEPS and _is_step(c)]
        if path_has_step:
            named = [c for c in named if _STEPS.index(c.phrase) < _STEPS.index("checkpoint")]
        if named:
            best = min(named, key=lambda c: (_STEPS.index(c.phrase), len(c.path)))
            fields["step"] = best.path
            self._steps = {cell: to_label(best.at(cell)) for cell in self._cells}
        elif path_has_step:
            fields["step_from_path"] = True
        elif batch := next(filter(self._numbers_batches, self._named(_BATCHES)), None):
            fields["step"] = batch.path
            self._steps = {cell: to_label(batch.at(cell)) for cell in self._cells}
        else:
            for depth, level in enumerate(self._content.levels):
                if level[-1] is Wild.VALUES and self._keys_are_steps(depth, level):
                    fields["step"] = f"$keys[{depth}]"
                    self._steps = {cell: cell[depth + 1] for cell in self._cells}
                    return

    def _numbers_batches(self, column: Column) -> bool:
        """An evaluation has batches too, but only in training are they rewarded."""
        is_rewarded = any("reward" in other.words for other in self._columns.all)
        return is_rewarded and column.varies and column.mostly(int) and _is_step(column)

    def _keys_are_steps(self, depth: int, level: Path) -> bool:
        keys = {str(cell[depth + 1]) for cell in self._cells}
        if all(step_in_name(key) is not None for key in keys):
            return True
        if not all(map(str.isdecimal, keys)):
            return False
        holder = str(level[-2]) if len(level) > 1 else self._content.output.file_name
        prompt = self._content.prompt
        holds_many_prompts = prompt is not None and len(prompt.levels) > depth + 1
        numbers = sorted(map(int, keys))
        is_spaced = numbers[-1] - numbers[0] >= 2 * len(numbers) and all(
            n % 5 == 0 for n in numbers
        )
        return bool(re.search("step|iter|epoch", holder)) or (holds_many_prompts and is_spaced)

    def _choose_group(self) -> None:
        fields = self._labels.fields
        is_repeated = any(column.phrase in _REPEATS for column in self._scalars)
        prompts_repeat = self._repeats(self._prompts.get)
        task = self._task(prompts_are_fixed=prompts_repeat and not is_repeated)
        if task:
            fields["task"] = task.path
        if explicit := next(self._named(_GROUPS), None):
            fields["group"] = explicit.path
        elif task and (is_repeated or self._repeats(task.at)):
            fields["group"] = task.path
        elif shared := next(filter(self._is_shared_id, self._named(_BARE_IDS)), None):
            fields["group"] = shared.path
        elif enclosing := self._enclosing_record():
            fields["group"] = enclosing
        elif prompts_repeat or (is_repeated and any(self._prompts.values())):
            fields["group_by_prompt"] = True
            self._labels.notes.append("No field names the group, so equal prompts are grouped.")
        elif not any(self._prompts.values()) and (retried := self._retried()):
            fields["group"] = retried.path
        elif category := next(filter(self._is_category, self._named(_CATEGORIES)), None):
            fields["group"] = category.path

    def _retried(self) -> Column | None:
        """What each round or trial goes through once, such as the path of an image."""
        counters = [c for c in self._scalars if c.phrase in _REPEATS | _PASSES and c.varies]
        for column in self._scalars if counters else []:
            names_a_thing = _IDS.union(("path", "file", "image")).intersection(column.words[-1:])
            if names_a_thing and column not in counters and self._repeats(column.at):
                tries = {
                    (self._steps.get(cell), to_label([counters[0].at(cell), column.at(cell)]))
                    for cell in self._cells
                }
                if len(tries) == len(self._cells):
                    return column
        return None

    def _keep_models_apart(self) -> None:
        """Where each of several models has several tries at a problem, each has its own group."""
        path = self._labels.fields.get("group")
        group = self._columns.get(path) if isinstance(path, tuple) else None
        model = next((column for column in self._named(_MODELS) if column.varies), None)
        if group and model and group.phrase not in (*_GROUPS, *_CATEGORIES):
            pairs = {(to_label(group.at(cell)), to_label(model.at(cell))) for cell in self._cells}
            is_shared = len(pairs) > len({problem for problem, _ in pairs})
            if is_shared and self._repeats(lambda cell: [group.at(cell), model.at(cell)]):
                self._labels.fields["group"] = [model.path, group.path]

    def _named(self, names: tuple[str, ...]) -> Iterator[Column]:
        return (column for name in names for column in self._scalars if column.phrase == name)

    def _task(self, *, prompts_are_fixed: bool) -> Column | None:
        """A simulated user words one task anew each time, so an id may outrank the prompt."""
        problems = [column for column in self._scalars if _names_a_problem(column)]
        for column in sorted(problems, key=lambda column: not _IDS & set(column.words)):
            is_id = column.words[-1] == "id" and column.varies
            if self._follows_prompt(column) or (is_id and not prompts_are_fixed):
                return column
        return None

    def _is_shared_id(self, column: Column) -> bool:
        """An `id` that names the problem. An `index` may as well number its samples."""
        is_enclosing = len(column.levels) < len(self._content.levels)
        is_meant = is_enclosing or any(self._prompts.values()) or column.phrase.endswith("id")
        is_distinct = column.varies or len(set(self._prompts.values())) == 1
        return (
            is_meant and is_distinct and self._repeats(column.at) and self._follows_prompt(column)
        )

    def _is_category(self, column: Column) -> bool:
        return column.mostly(str) and 2 <= len(set(column.texts)) <= len(self._cells) / 2

    def _repeats(self, key: Key) -> bool:
        """Whether rollouts of one step share a value more often than by accident."""
        pairs = [(self._steps.get(c), to_label(key(c))) for c in self._cells if key(c) is not None]
        return len(set(pairs)) <= 0.8 * len(pairs) and bool(pairs)

    def _follows_prompt(self, column: Column) -> bool:
        """Whether each value stands for one prompt, and so is more than a category."""
        values = {to_label(column.at(cell)) for cell in self._cells}
        pairs = {(to_label(column.at(cell)), self._prompts[cell]) for cell in self._cells}
        is_constant = len(values) == 1 and not _IDS & set(column.words)
        return len(pairs) <= 1.1 * len(values) and not is_constant

    def _enclosing_record(self) -> str | list[str] | None:
        """What names the list that holds one problem's samples, where the prompt does not."""
        levels = self._content.levels
        if not levels or max(self._columns.sizes(levels[-1]).values(), default=0) < 2:
            return None
        holders = {cell[:-1] for cell in self._cells}
        if any(self._prompts.values()):
            return None
        is_whole_file = len(holders) == len({self._file_of[cell[0]] for cell in self._cells})
        if is_whole_file and len(levels) == 1 and not _FILE_OF_A_GROUP.search(self._file_of[0]):
            return None
        if len(levels) == 2 and levels[0][-1] is Wild.VALUES and len(self._columns.records) == 1:
            return None if self._steps else "$keys[0]"
        if len(holders) == len(set(self._steps.values())):
            return None  # each list is a step's
        return ["$position", *(f"$keys[{n}]" for n in range(len(levels) - 1))]

    def _choose_id(self) -> None:
        levels = self._content.levels
        places = [(self._file_of[cell[0]], self._steps.get(cell)) for cell in self._cells]

        def is_unique(column: Column) -> bool:
            values = [to_label(column.at(cell)) for cell in self._cells]
            return None not in values and len(set(zip(places, values, strict=True))) == len(values)

        found = [
            column
            for column in self._scalars
            if column.words[-1:] in (("id",), ("uid",), ("uuid",)) or column.phrase in _BARE_IDS
            if column.phrase not in _GROUPS and not {"model", "1", "2"} & set(column.words)
            if len(column.levels) == len(levels) or len(column.cells) == len(self._cells)
            if (column.varies or len(self._cells) == 1) and is_unique(column)
        ]
        if found:
            best = min(found, key=lambda c: (not _OWN_IDS & set(c.words), len(c.path), len(c.name)))
            self._labels.fields["id"] = best.path
        elif levels and levels[-1][-1] is Wild.VALUES:
            self._labels.fields["id"] = f"$keys[{len(levels) - 1}]"

    def _choose_extras(self) -> None:
        used = [p for spec in self._content.fields.values() for p in _as_list(spec)]
        unused = [c for c in self._near if c.path not in used and c.values]
        references = [
            column
            for column in unused
            if column.role is Role.REFERENCE or column.phrase in ("answer", "solution")
            if column.mostly(str, int, float) and not column.mostly(bool) and len(column.path) < 4
            if not {"correct", "response", "shot"} & set(column.words) or "answer" in column.words
        ]
        if references and self._content.kind != "pair":
            best = min(references, key=lambda c: (c.role is not Role.REFERENCE, c.length))
            if best.role is Role.REFERENCE or not any(c.role is Role.REFERENCE for c in unused):
                self._labels.fields["reference"] = best.path
        for column in unused:
            if column.phrase in ("advantage", "adv") and column.mostly(int, float, str):
                self._labels.fields.setdefault("advantage", column.path)


def _opening_of(items: list[Any]) -> list[Any]:
    """The messages before the model's first."""
    for number, item in enumerate(items[:6]):
        said = normalise([item])
        if said and said[0]["role"] == "assistant":
            return items[:number]
    return items[:2]


def _as_list(spec: Any) -> list[Any]:
    return spec if isinstance(spec, list) else [spec]


def _is_step(column: Column) -> bool:
    if column.name.lower() in ("steps", "iterations", "epochs", "updates"):
        return False  # how many there were
    if column.mostly(bool):
        return False
    return all(
        to_step(value) is not None
        if to_number(value) is not None or column.phrase not in ("checkpoint", "ckpt")
        else step_in_name(str(value)) is not None
        for value in column.values
    )


def _names_a_problem(column: Column) -> bool:
    if column.phrase in ("qid", "task"):
        return not column.is_prose
    if column.phrase in ("id", "idx") and len(column.names) > 1:
        return column.names[-2].lower() in _PROBLEMS
    parts = column.words
    return len(parts) == 2 and parts[0] in _PROBLEMS and parts[1] in _IDS
