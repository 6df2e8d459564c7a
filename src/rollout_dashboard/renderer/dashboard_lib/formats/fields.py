"""Apply a source's `fields`, `where`, `unique` and `join` to records."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ..core import fieldpath
from ..core.fieldpath import Binding
from ..core.rollout import Rollout, digest, prompt_digest
from ..core.values import join_tokens, step_from_path, to_label, to_number, to_score, to_step
from ..files.record import POSITION_STRIDE, Record, Unreadable
from ..files.streams import without_compression
from ..manifest import CONTENT_FIELDS, Source, suggestion
from .base import Converter
from .joins import joins_of
from .metadata import leftovers
from .named_calls import as_calls
from .sections import as_sections
from .speakers import with_roles

Getter = Callable[[Record, Binding], Any]
# What a format does: one sample's messages and anything else that only it knows.
Builder = Callable[[Record, Binding], Rollout]

_ALTERNATIVES = re.compile(r"(?<!\\)\|")
_LONGEST_IDENTITY = 200
_ASSEMBLED: dict[str, Callable[[Any], Any]] = {"tokens": join_tokens, "calls": as_calls}
_SHOWN_APART = ("id", "score", "step", "group", "task", "advantage", "reference", "rewards")


class Fields:
    """A source's field paths, compiled for one file."""

    def __init__(self, root: Path, source: Source, path: str) -> None:
        self.source = source
        self._file = without_compression(path)
        self._joins = joins_of(root, source, path)
        specs = {name: spec for name, spec in source.fields.items() if not isinstance(spec, bool)}
        self.get: dict[str, Getter] = {name: self.compile(spec) for name, spec in specs.items()}
        if isinstance(score := specs.get("score"), str) and _ALTERNATIVES.search(score):
            self.get["score"] = self._first_of(score, absent=(None, ""))  # a CSV's empty cell
        self._where = [(self.compile(name), value) for name, value in source.where.items()]
        self._unique = self.compile(source.unique) if source.unique else None
        self._path_step = step_from_path(path) if source.fields.get("step_from_path") else None
        self._group_by_prompt = bool(source.fields.get("group_by_prompt"))
        content = [p for name in reversed(CONTENT_FIELDS) for p in paths_of(specs.get(name))]
        self._fan_out = next((p for p in content if fieldpath.fans_out(p)), None)
        # Reward parts that are fields of their own stay in `meta` under those names too.
        apart = [n for n in _SHOWN_APART if n != "rewards" or not isinstance(specs.get(n), list)]
        shown = [p for name in apart for p in paths_of(specs.get(name))]
        # A judge's comment stays in view, though the score is cut out of it.
        cut = paths_of(score) if isinstance(score, dict) and "after" in score else []
        taken = (path for path in content + shown if path not in cut)
        self._taken_from_joins = {p[1] for p in taken if p[:1] == ("$joined",) and p[1:]}
        self._summed = paths_of(specs["score"]) if isinstance(specs.get("score"), list) else []
        self._leftovers = leftovers(content, shown)

    def converter(self, build: Builder, *, keep_leftovers: bool = True) -> Converter:
        """Turn records into rollouts: one per sample, each built and then labelled."""

        def convert(record: Record) -> list[Rollout]:
            if self._fan_out is None and not self._where:
                return [finish(record, (), 0)]
            return [
                finish(record, binding, number)
                for number, binding in enumerate(self.samples(record))
                if self.keeps(record, binding)
            ]

        def finish(record: Record, binding: Binding, number: int) -> Rollout:
            rollout = build(record, binding)
            rollout.position = record.position + number
            rollout.raw = record.value
            if keep_leftovers:
                rest = self._leftovers(record, binding)
                if self._joins:
                    rest = self._joined_leftovers(record) | rest
                rollout.meta = {**rest, **rollout.meta} if rollout.meta else rest
            self.label(rollout, record, binding)
            return rollout

        return convert

    def keeps(self, record: Record, binding: Binding = ()) -> bool:
        return all(satisfies(get(record, binding), wanted) for get, wanted in self._where)

    def label(self, rollout: Rollout, record: Record, binding: Binding = ()) -> None:
        """Set id, step, group, task and score. What the record lacks stays as it was."""
        get = self.get
        if "id" in get:
            value = get["id"](record, binding)
            rollout.id = value if type(value) is str else to_label(value) or rollout.id
        if self._path_step is not None:
            rollout.step = self._path_step
        elif "step" in get and (value := get["step"](record, binding)) is not None:
            is_ready = type(value) is int and abs(value) < 1 << 53
            rollout.step = value if is_ready else to_step(value)
        if "score" in get:
            self._score(rollout, record, binding)
        if "group" in get:
            rollout.group = to_label(get["group"](record, binding)) or rollout.group
        if "task" in get:
            rollout.task = to_label(get["task"](record, binding)) or rollout.task
        if self._group_by_prompt and rollout.group is None:
            rollout.group = prompt_digest(rollout.messages)
        rollout.task = rollout.task or prompt_digest(rollout.messages) or rollout.group
        for name in "reference", "rewards", "advantage":
            if name in get and (value := get[name](record, binding)) not in (None, ""):
                rollout.meta[name] = self._named_parts(name, value)
        if self._unique and (identity := to_label(self._unique(record, binding))):
            is_short = len(identity) <= _LONGEST_IDENTITY  # the index keeps each one
            rollout.identity = identity if is_short else digest(identity, 16)

    def optional(self, name: str, record: Record, binding: Binding) -> Any:
        return self.get[name](record, binding) if name in self.get else None

    def require(self, name: str, record: Record, binding: Binding) -> Any:
        """A content field's value. Null is a value; a field that is not there is a mistake.

        A sample that alone lacks it, as after a failed request, is an empty one.
        """
        value = self.get[name](record, binding)
        if value is None and not any(
            is_present(record.value, path, sample)
            for path in paths_of(self.source.fields[name])
            for sample in ([binding, *self.samples(record)] if binding else [binding])
        ):
            raise self._missing(name, record)
        return value

    def joined(self, record: Record, binding: Binding = ()) -> Any:
        """The records that the joins find, as one. Of two values, the earlier join's counts."""
        found = [value for join in self._joins if (value := join.partner(record)) is not None]
        if len(found) < 2 or not all(isinstance(value, dict) for value in found):
            return next(iter(found), None)
        return {k: v for value in reversed(found) for k, v in value.items() if v is not None}

    def _joined_leftovers(self, record: Record) -> dict[str, Any]:
        joined = self.joined(record)
        if not isinstance(joined, dict) or not isinstance(record.value, dict):
            return {}
        taken = self._taken_from_joins
        return {k: v for k, v in joined.items() if k not in taken and k not in record.value}

    def _missing(self, name: str, record: Record) -> Unreadable:
        spec = self.source.fields[name]
        if not isinstance(record.value, dict):
            return Unreadable(f"This is not a record with a {spec!r} field. Correct or delete it.")
        return Unreadable(
            f"This record has no {spec!r}. If none has, correct fields.{name} in run.json."
            + suggestion(str(spec), field_names(record.value))
        )

    def samples(self, record: Record) -> list[Binding]:
        """What each of a record's rollouts takes from its lists. Raises Unreadable for none."""
        if self._fan_out is None:
            return [()]
        samples = list(fieldpath.bindings(record.value, self._fan_out))
        if not samples and self.keeps(record):
            specs = self.source.fields
            listed = (
                n for n in reversed(CONTENT_FIELDS) if self._fan_out in paths_of(specs.get(n))
            )
            name = next(listed)
            if fieldpath.get(record.value, self._fan_out[:1]) is None:
                raise self._missing(name, record)
            raise Unreadable("This record's list of samples is empty.")
        if len(samples) > POSITION_STRIDE:
            raise Unreadable(f"Over {POSITION_STRIDE} samples in one record. Use `records`.")
        return samples

    def _score(self, rollout: Rollout, record: Record, binding: Binding) -> None:
        value = self.get["score"](record, binding)
        score = value if type(value) is float and value - value == 0 else to_score(value)
        if score is not None:
            rollout.score = score
        elif value not in (None, ""):
            rollout.meta["score_as_logged"] = value
        if self._summed or isinstance(value, dict):
            rollout.meta.setdefault("rewards", self._named_parts("score", value))

    def _named_parts(self, name: str, value: Any) -> Any:
        spec = self.source.fields[name]
        if name == "advantage":
            return to_number(value[0] if isinstance(value, list) and value else value)
        if not isinstance(spec, list):
            return value
        return dict(zip(map(_name_of, spec), value, strict=True))

    def compile(self, spec: Any) -> Getter:
        """The function that finds a value, given as in `fields`, in a record."""
        if isinstance(spec, list):
            parts = [self.compile(part) for part in spec]
            return lambda record, binding: [get(record, binding) for get in parts]
        if isinstance(spec, dict):
            whole = self.compile(spec["path"])
            if "weight" in spec:
                return lambda record, binding: _weighted(whole(record, binding), spec["weight"])
            if "over" in spec:
                total = self.compile(spec["over"])
                return lambda record, binding: _share(
                    whole(record, binding), total(record, binding)
                )
            if spec.get("as") == "spread":
                return self._spread(fieldpath.parse(spec["path"]))
            if spec.get("as") == "parallel":
                return lambda record, binding: whole(record, binding[-1:])
            if spec.get("as") == "name":
                return partial(_numbered_name, fieldpath.parse(spec["path"]))
            if spec.get("as") == "sections":
                name = _last_name(spec["path"])
                return lambda record, binding: as_sections(whole(record, binding), name)
            convert = _conversion(spec)
            return lambda record, binding: convert(whole(record, binding))
        if _ALTERNATIVES.search(spec):
            return self._first_of(spec, absent=(None,))
        path = fieldpath.parse(spec)
        if spec.startswith("$") and path and (virtual := self._virtual(path[0])):
            return lambda record, binding: fieldpath.get(virtual(record, binding), path[1:])

        def get(record: Record, binding: Binding) -> Any:
            value = record.value
            if type(value) is dict and spec in value:
                return value[spec]
            return fieldpath.get(value, path, binding)

        return get

    def _first_of(self, spec: str, absent: tuple[Any, ...]) -> Getter:
        options = [self.compile(name) for name in _ALTERNATIVES.split(spec)]
        return lambda record, binding: next(
            (value for get in options if (value := get(record, binding)) not in absent), None
        )

    def _spread(self, path: fieldpath.Path) -> Getter:
        """Deal a list's items out evenly to the record's samples, in order."""
        last: list[Any] = [None, {}]  # each of a record's samples asks again

        def get(record: Record, binding: Binding) -> Any:
            seen, dealt = last
            if seen is not record:
                dealt = spread_over(record.value, path, self.samples(record))
                last[:] = record, dealt
            return dealt.get(binding)

        return get

    def _virtual(self, name: fieldpath.Token) -> Getter | None:
        """Values that are about a record rather than in it."""
        file = PurePosixPath(self._file)
        parts = [*file.parts[:-1], file.stem]
        getters: dict[fieldpath.Token, Getter] = {
            "$path": lambda record, binding: parts,
            "$keys": lambda record, binding: [*record.keys, *binding],
            "$parent": lambda record, binding: record.parent,
            "$position": lambda record, binding: digest(f"{file}:{record.position}", 4),
            "$digest": lambda record, binding: digest(repr((file, record.value, binding))),
            "$empty": lambda record, binding: "",
            "$true": lambda record, binding: True,
            "$joined": self.joined,
            "$prompt": partial(self._text_of, ("content_prompt",)),
            "$completion": partial(self._text_of, ("content_completion", "content")),
        }
        return getters.get(name)

    def _text_of(self, names: tuple[str, ...], record: Record, binding: Binding) -> Any:
        value = next((self.get[name](record, binding) for name in names if name in self.get), None)
        return value.strip() if isinstance(value, str) else value


def spread_over(value: Any, path: fieldpath.Path, samples: list[Binding]) -> dict[Binding, Any]:
    """Each sample's item at a path. An item serves an equal run of samples, or none serves."""
    items = [fieldpath.get(value, path, binding) for binding in fieldpath.bindings(value, path)]
    if not items or len(samples) % len(items):
        return {}
    return {sample: items[n * len(items) // len(samples)] for n, sample in enumerate(samples)}


def _conversion(spec: dict[str, Any]) -> Callable[[Any], Any]:
    """What a field's object form does to its value, where that needs no more of the record."""
    if "speaker" in spec:
        return lambda value: with_roles(value, spec["speaker"], spec.get("roles", {}))
    return _ASSEMBLED.get(str(spec.get("as"))) or (lambda value: _cut(to_label(value), spec))


def assembles_text(source: Source) -> bool:
    """Whether some text is made from tokens or fields, and so cannot be searched where it lies."""
    parts = (p for spec in source.fields.values() for p in (spec if type(spec) is list else [spec]))
    return any(
        isinstance(part, dict) and part.get("as") in (*_ASSEMBLED, "sections") for part in parts
    )


def _numbered_name(path: fieldpath.Path, record: Record, binding: Binding) -> str | None:
    """Which of the fields `step_{}[]` a sample is, such as `step_200`."""
    holder = fieldpath.get(record.value, path[:-2], binding)
    if len(path) < 2 or not isinstance(holder, dict) or not binding:
        return None
    pattern = str(path[-2])
    places = fieldpath.numbered_values(holder, pattern)
    names: dict[Any, str] = dict(
        zip(places, fieldpath.numbered_keys(holder, pattern), strict=False)
    )
    return names.get(binding[-1])


def _last_name(spec: str) -> str | None:
    last = fieldpath.parse(spec)[-1:]
    return last[0] if last and isinstance(last[0], str) else None


def paths_of(spec: Any) -> list[fieldpath.Path]:
    """Every path that a field's specification mentions."""
    return list(map(fieldpath.parse, spelled_paths(spec)))


def spelled_paths(spec: Any) -> list[str]:
    """The same, as they are written."""
    if isinstance(spec, list):
        return [path for part in spec for path in spelled_paths(part)]
    if isinstance(spec, dict):
        return spelled_paths(spec["path"])
    return _ALTERNATIVES.split(spec) if spec else []


def field_names(value: dict[str, Any], depth: int = 2) -> Iterable[str]:
    """The paths that a record offers, for suggestions."""
    yield from map(str, value)
    for name, inner in value.items():
        if isinstance(inner, dict) and depth > 1:
            yield from (f"{name}.{path}" for path in field_names(inner, depth - 1))


def is_present(value: Any, path: fieldpath.Path, binding: Binding) -> bool:
    """Whether a path ends at, or runs into, an explicit null or empty list."""
    for length, token in enumerate(path):
        holder = fieldpath.opened(fieldpath.get(value, path[:length], binding))
        if holder is None or holder == []:
            return length > 0
        if isinstance(holder, dict) and fieldpath.NUMBER in str(token):
            return bool(fieldpath.numbered_keys(holder, str(token)))
        if isinstance(token, str) and (
            not isinstance(holder, dict) or fieldpath.step_into(holder, path[length:])[0] is None
        ):
            return False
    return True


def satisfies(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and "not" in wanted:
        return not satisfies(value, wanted["not"])
    options = wanted if isinstance(wanted, list) else [wanted]
    return any(
        value is None if option is None else to_label(value) == to_label(option)
        for option in options
    )


def _weighted(value: Any, weight: float) -> float | None:
    """None for NaN, which is how a TRL reward function says that it does not apply."""
    return None if (score := to_score(value)) is None else score * float(weight)


def _share(count: Any, total: Any) -> float | None:
    part, whole = to_number(count), to_number(total)
    return part / whole if part is not None and whole else None


def _name_of(spec: Any) -> str:
    return str(spec["path"] if isinstance(spec, dict) else spec).removesuffix("[]")


def _cut(text: str | None, spec: dict[str, Any]) -> str | None:
    nth = spec.get("nth", 1)
    if text and "after" in spec:
        text, nth = _around(text, spec["after"], nth)[1], 1
    if text and "before" in spec:
        text = _around(text, spec["before"], nth)[0]
    return text


def _around(text: str, mark: str, nth: int) -> tuple[str, str]:
    """The text on each side of a mark's nth occurrence. Without one, all of it is before."""
    parts = text.split(mark)
    at = nth if nth > 0 else len(parts) + nth
    return (mark.join(parts[:at]), mark.join(parts[at:])) if at > 0 else (text, "")
