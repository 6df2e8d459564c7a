"""Sampled records as columns: every path into them, with a profile of the values there."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from ...renderer.dashboard_lib.core import fieldpath
from ...renderer.dashboard_lib.core.fieldpath import Path, Wild
from ...renderer.dashboard_lib.core.rollout import Message
from ...renderer.dashboard_lib.core.values import join_tokens, to_number
from ...renderer.dashboard_lib.formats.dialects import ROLES, normalise
from ..names import (
    Role,
    mentions_a_model,
    names_a_model,
    phrase,
    role_at,
    role_of,
    vocabulary,
    words,
)
from ..sample import Peers
from .model_columns import among_methods, among_models, among_settings
from .structures import (
    are_rows_of_a_table,
    are_texts_by_subject,
    are_tokens,
    as_messages,
    gathered,
    is_a_reply_by_name,
    is_a_text_by_name,
    is_keyed_by_id,
    opened,
    sibling_patterns,
    tuple_titles,
)
from .twin_columns import roles_by_twin

# A record's number, then the item or key that each wildcard of the path stands for.
Cell = tuple[Any, ...]

_DEEPEST = 9
_MOST_COLUMNS = 600
_ITEMS_OF_A_DOCUMENT, _ITEMS_OF_A_RECORD = 128, 12
MOST_CELLS = 400
_RARE, _MOST_OPTIONAL_FIELDS = 10, 30  # a rare key is in under one in ten of its objects
_ONLY_FIGURES = re.compile(r"\W{0,3}\d+\.\d+[\d\s.,()[\]%±+/-]{0,400}")  # `0.56 (0.41, 0.70)`
_SETTINGS = vocabulary(
    "tool tool_def oai_tool usage timing config replay_config cfg arg hparam hyperparameter setting"
    " logprob top_logprob token token_id sampling_param generation_config vocab added_token"
    " added_token_decoder schema config_general config_task"
)


class Heading(str):
    """The name of a column in a table whose rows are lists."""

    place = 0


def names_in(path: Path) -> tuple[str, ...]:
    """A path without its wildcards and indices."""
    return tuple(token for token in path if isinstance(token, str))


def spell(path: Path) -> str:
    """A path as `run.json` writes it."""
    text = ""
    for token in path:
        if isinstance(token, Wild) and token is not Wild.VALUES:
            text += token.value
        elif isinstance(token, Heading):
            text += f"[{token.place}]"
        else:
            text += "." + ("*" if token is Wild.VALUES else fieldpath.escape(str(token)))
    return text.removeprefix(".") or "$"


@dataclass(eq=False)
class Column:
    """The values at one path, by cell."""

    path: Path
    file_name: str  # stands in for the name of a record that is bare text or a bare list
    cells: dict[Cell, Any] = field(default_factory=dict)
    place: int = 0  # columns are numbered in the order in which they are first met
    is_tokens: bool = False  # stored as lists of token strings; the cells hold the joined text
    dealt_as: str = ""  # "spread" or "parallel", if it is from a list that is laid out otherwise
    is_among_models: bool = False  # it follows like columns that are named for models
    parts: tuple[Column, ...] = ()  # the fields of a structured reply, whose text the cells hold

    @cached_property
    def levels(self) -> tuple[Path, ...]:
        """The path up to each of its wildcards."""
        return tuple(self.path[: n + 1] for n, t in enumerate(self.path) if isinstance(t, Wild))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return names_in(self.path) or (self.file_name,)

    @property
    def name(self) -> str:
        return self.names[-1]

    @cached_property
    def phrase(self) -> str:
        return phrase(self.name)

    @property
    def words(self) -> tuple[str, ...]:
        return words(self.name)

    @cached_property
    def path_words(self) -> frozenset[str]:
        return frozenset(word for name in self.names for word in words(name))

    @property
    def spelled(self) -> str:
        return spell(self.path)

    @cached_property
    def role(self) -> Role:
        if self.parts:
            return Role.UNKNOWN
        own = len(self.path) - len(self.levels[-1]) if self.levels else len(self.names)
        split = len(self.names) - own
        role = role_at(self.names[:split], self.names[split:])
        if not names_in(self.path) and self.words[:1] == ("response",) and self.is_prose:
            return Role.RESPONSE  # a file's name goes on to say which: `responses_by_type.json`
        if self.phrase == "description" and self.is_prose and len(self.names) == 1:
            return Role.UNKNOWN  # of a task, or by a model of an image
        is_one_text = self.path[-1:] == (self.name,) and self.is_prose
        if self.phrase in ("reason", "step") and is_one_text and self.length > 200:
            return Role.REASONING  # far longer than why a request ended, or than a step's number
        if self.name.lower() in ("strengths", "weaknesses") and self.is_prose:
            return Role.JUDGEMENT
        if self.phrase == "category" and self.length < 60:
            return Role.NOT_PROSE
        if self.phrase == "environment" and self.is_prose and self.varies and self.length > 80:
            return Role.OBSERVATION  # far longer than its name
        if role is not Role.UNKNOWN or not self.is_named_for_a_model:
            return role
        is_a_short_answer = self.is_text and self.varies and not self.is_numeric
        return Role.PREDICTION if self.is_prose or is_a_short_answer else role

    @property
    def is_named_for_a_model(self) -> bool:
        return self.is_among_models or names_a_model(self.name)

    @cached_property
    def values(self) -> list[Any]:
        """Those that are not null or empty."""
        return [value for value in self.cells.values() if value is not None and value != ""]

    def mostly(self, *types: type) -> bool:
        count = sum(n for kind, n in self._types.items() if issubclass(kind, types))
        return count * 2 > len(self.values)

    @cached_property
    def _types(self) -> Counter[type]:
        return Counter(map(type, self.values))

    @cached_property
    def is_numeric(self) -> bool:
        """Numbers, also when they are stored as text, as in a CSV."""
        some = self.values[:10] + self.values[-10:]
        numbers = sum(type(v) is float or to_number(v) is not None for v in some)
        return numbers > 0.8 * len(some) and not self.mostly(bool)

    @cached_property
    def conversations(self) -> list[list[Message]]:
        """The first few values as messages, if that is what the column holds."""
        values = [value for value in self.values if value != []][:12]
        if values and _is_in_character(self.path, values[0]):
            return []
        lists = [found for value in values if (found := as_messages(value))]
        if len(lists) * 2 <= len(values):
            return []
        ends = (items if len(items) < 40 else items[:20] + items[-20:] for items in lists)
        return list(filter(None, map(normalise, ends)))

    @cached_property
    def is_text(self) -> bool:
        is_all_empty = not self.values and "" in self.cells.values()
        return is_all_empty or (self.mostly(str) and not self.conversations)

    @cached_property
    def texts(self) -> list[str]:
        return [value for value in self.values if isinstance(value, str)]

    @cached_property
    def first_object(self) -> dict[str, Any]:
        return next((value for value in self.values if isinstance(value, dict)), {})

    @cached_property
    def length(self) -> float:
        return sum(map(len, self.texts)) / len(self.texts) if self.texts else 0

    @cached_property
    def varies(self) -> bool:
        return any(value != self.values[0] for value in self.values)

    @cached_property
    def is_prose(self) -> bool:
        """Words, in any script, rather than labels, paths or identifiers."""
        wordy = (text for text in self.texts if text.count(" ", 0, 400) > 1 or not text.isascii())
        lettered = sum(not _ONLY_FIGURES.fullmatch(text) for text in wordy)
        return self.length >= 12 and lettered * 2 > len(self.texts)

    @property
    def dotted(self) -> str:
        """For notes, which do not know where the manifest's paths will start."""
        if len(self.parts) > 1:
            return " + ".join(
                [part.name for part in self.parts[:3]] + ["..."] * (len(self.parts) > 3)
            )
        return ".".join(self.names).replace(fieldpath.NUMBER, "N")

    def at(self, cell: Cell) -> Any:
        """The value that belongs with a cell of this or a deeper column."""
        return self.cells.get(cell[: 1 + len(self.levels)])


class Columns:
    """Every column of some records."""

    def __init__(self, records: list[Any], file_name: str, peers: Peers | None = None) -> None:
        self.records, self.peers = records, peers or Peers()
        self._file_name = file_name
        self._by_path: dict[Path, Column] = {}
        self._maps: dict[Path, bool] = {}
        self._first_keys: dict[Cell, list[Any]] = {}
        self._tuples: dict[Path, list[Heading]] = {}
        self._numbered: dict[tuple[Any, ...], list[str]] = {}
        self._sizes: dict[Path, dict[Cell, int]] = {}
        self._beside: dict[tuple[Path, ...], list[Column]] = {}
        for number, record in enumerate(records):
            self._add((), (number,), record)
        self._drop_free_keys()
        self.all = list(self._by_path.values())
        for column in (*among_models(self.all), *among_settings(self.all)):
            column.is_among_models = True
        for column in among_methods(self.all):
            column.is_among_models, column.role = True, Role.PREDICTION
        for column, role in list(roles_by_twin(self.all)):
            column.role = role

    def get(self, path: Path) -> Column | None:
        return self._by_path.get(path)

    @cached_property
    def observations(self) -> list[Column]:
        """The columns inside lists that are named for what an environment said."""
        inside = (column for column in self.all if column.levels)
        return [c for c in inside if c.role is Role.OBSERVATION or c.phrase == "feedback"]

    def sizes(self, level: Path) -> dict[Cell, int]:
        """How many items each list or map at a level holds."""
        if level not in self._sizes:
            cells = self._by_path[level[:-1]].cells.items()
            self._sizes[level] = {c: len(v) for c, v in cells if isinstance(v, (list, dict))}
        return self._sizes[level]

    def beside(self, levels: tuple[Path, ...]) -> list[Column]:
        """The columns with one value for each item at these levels, the nearest first."""
        if levels not in self._beside:
            found = [
                column
                for column in self.all
                if column.path and len(column.levels) <= len(levels)
                if all(map(self.aligned, column.levels, levels))
            ]
            self._beside[levels] = sorted(found, key=lambda column: -len(column.levels))
        return self._beside[levels]

    def aligned(self, first: Path, second: Path) -> bool:
        """Whether two lists run in parallel."""
        if first == second:
            return True
        ours, theirs = self.sizes(first), self.sizes(second)
        shared = ours.keys() & theirs.keys()
        agreeing = sum(ours[cell] == theirs[cell] for cell in shared)
        return first[-1] is second[-1] and agreeing > 0.8 * len(shared)

    def _drop_free_keys(self) -> None:
        """Keys that differ from record to record, as when a model makes them up, are no fields."""
        inner = [c for c in self._by_path.values() if len(c.path) > 1 and type(c.path[-1]) is str]
        sizes = {c.path: len(c.cells) for c in self._by_path.values()}
        rare = [c.path for c in inner if len(c.cells) * _RARE < sizes.get(c.path[:-1], 0)]
        holders = Counter(path[:-1] for path in rare)
        free = {path for path in rare if holders[path[:-1]] > _MOST_OPTIONAL_FIELDS}
        for path in list(self._by_path) if free else ():
            if any(path[:end] in free for end in range(2, len(path) + 1)):
                del self._by_path[path]

    def _add(self, path: Path, cell: Cell, value: Any) -> None:
        column = self._by_path.get(path)
        if column is None:
            if len(self._by_path) >= _MOST_COLUMNS and len(path) > 1:
                return
            column = self._by_path[path] = Column(path, self._file_name, {}, len(self._by_path))
        if len(column.cells) >= MOST_CELLS:
            return
        if type(value) is list and (column.is_tokens or (not column.cells and are_tokens(value))):
            column.is_tokens, value = True, join_tokens(value)
        value = column.cells[cell] = opened(path, value)
        if not isinstance(value, (dict, list)) or len(path) >= _DEEPEST:
            return
        if path and isinstance(path[-1], str) and phrase(path[-1]) in _SETTINGS:
            return
        is_outermost = len(cell) == 1 and len(self.records) < 4
        most = _ITEMS_OF_A_DOCUMENT if is_outermost else _ITEMS_OF_A_RECORD
        if isinstance(value, list):
            self._add_list(path, cell, value, most)
        elif isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            self._add_table((*path, "data"), cell, value["columns"], value["data"])
        elif not (patterns := self._numbered_patterns(value)) and self._is_map(path, cell, value):
            # Parallel maps may list their keys in different orders.
            known = self._first_keys.setdefault(cell, list(islice(value, most)))
            is_parallel = len(value) > most and all(key in value for key in known)
            for key in known if is_parallel and len(known) == most else islice(value, most):
                self._add((*path, Wild.VALUES), (*cell, key), value[key])
        else:
            for key, item in islice(gathered(value, patterns).items(), _MOST_COLUMNS):
                self._add((*path, str(key)), cell, item)

    def _add_table(self, path: Path, cell: Cell, titles: list[Any], rows: list[Any]) -> None:
        """As pandas and Weights & Biases store one."""
        self._by_path.setdefault(path, Column(path, self._file_name)).cells[cell] = rows
        for place, heading in enumerate(_placed(titles)):
            for number, row in enumerate(rows[:_ITEMS_OF_A_DOCUMENT]):
                self._add(
                    (*path, Wild.ITEMS, heading), (*cell, number), fieldpath.get(row, (place,))
                )

    def _add_list(self, path: Path, cell: Cell, value: list[Any], most: int) -> None:
        if path not in self._tuples:
            self._tuples[path] = _placed(tuple_titles(value))
        if headings := self._tuples[path]:
            for heading, item in zip(headings, value, strict=False):
                self._add((*path, heading), cell, item)
        elif not as_messages(value) or _is_in_character(path, value):
            for number, item in enumerate(value[:most]):
                self._add((*path, Wild.ITEMS), (*cell, number), item)

    def _numbered_patterns(self, value: dict[Any, Any]) -> list[str]:
        if len(value) > 300:
            return []
        if (keys := tuple(value)) not in self._numbered:
            self._numbered[keys] = sibling_patterns(value)
        return self._numbered[keys]

    def _is_map(self, path: Path, cell: Cell, value: dict[Any, Any]) -> bool:
        if path not in self._maps and value:
            is_a_row = not path and are_rows_of_a_table(self.records)
            is_keyed = not is_a_row and is_keyed_by_id(dict(islice(value.items(), 32)))
            key = cell[-1] if path[-1:] == (Wild.VALUES,) else ""
            is_keyed = is_keyed or (mentions_a_model(str(key)) and is_a_reply_by_name(value))
            self._maps[path] = is_keyed or (
                len(self.records) < 20 and (is_a_text_by_name(value) or are_texts_by_subject(value))
            )
        return self._maps.get(path, False)


def _is_in_character(path: Path, value: Any) -> bool:
    """Whether a `reply` lists what the model said under a role of its own, such as `Socrates`."""
    if not path or role_of(str(path[-1])) is not Role.RESPONSE or not isinstance(value, list):
        return False
    roles = {str(item.get("role")).lower() for item in value if isinstance(item, dict)}
    return len(roles) == 1 and roles.isdisjoint([*ROLES, "none"])


def _placed(titles: list[Any]) -> list[Heading]:
    headings = list(map(Heading, titles))
    for place, heading in enumerate(headings):
        heading.place = place
    return headings
