"""Load and validate `run.json`, where the detector and the renderer meet."""

from __future__ import annotations

import difflib
import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .files.text import decode_text

VERSION = 1
NAME_SLOT = "{name}"  # in a join's `file`: the name of the rollout's own file
DOUBTFUL = 0.7  # a source whose `confidence` is lower is shown with a warning

CONTENT_FIELDS = (
    "content",
    "content_system",
    "content_prompt",
    "content_turn_prompts",
    "content_reasoning",
    "content_completion",
    "content_observations",
    "content_chosen",
    "content_rejected",
)
_VALUE_FIELDS = ("id", "score", "step", "group", "task", "advantage", "reference", "rewards")
_SWITCH_FIELDS = ("step_from_path", "group_by_prompt")
FIELD_KEYS = CONTENT_FIELDS + _VALUE_FIELDS + _SWITCH_FIELDS
# Those whose misspelling is an error. `confidence`, `doubts` and `alternatives` change no reading,
# so a key of the user's that resembles them stays allowed.
SOURCE_KEYS = [
    "name",
    "file",
    "glob",
    "exclude",
    "format",
    "fields",
    "records",
    "text_log",
    "where",
    "unique",
    "join",
    "optional",
    "notes",
    "n_rollouts",
]

# Each format, with the fields that it cannot do without.
REQUIRED_FIELDS: dict[str, tuple[str, ...]] = {
    "conversation_list": ("content",),
    "turn_text": ("content",),
    "raw_text": ("content",),
    "prompt_completion": ("content_completion",),
    "preference_pair": ("content_chosen", "content_rejected"),
    "event_stream": (),
    "logtree_ast": (),
    "group_turns": (),
    "trajectory": (),
    "sft_dataset": (),
    "verifiers_trace": (),
    "inspect_sample": (),
    "lm_eval_sample": (),
    "verl_episode": ("content_completion",),
    "rllm_episode": (),
    "token_ids": ("content_completion",),
    "lighteval_detail": (),
    "opencompass_prediction": (),
    "openai_evals": (),
    "otel_span": (),
}


class ManifestError(Exception):
    """A mistake in `run.json`. The message names the key and the remedy."""


@dataclass(frozen=True)
class Source:
    """One entry of `rollout_sources`. docs/run-json.md describes each key."""

    name: str
    format: str
    patterns: tuple[str, ...]
    fields: dict[str, Any]
    exclude: tuple[str, ...] = ()
    records: str | None = None
    where: dict[str, Any] = field(default_factory=dict)
    unique: Any = None
    entry: dict[str, Any] = field(default_factory=dict)  # as written
    joins: tuple[dict[str, Any], ...] = ()

    def joined_files(self, path: str) -> list[str]:
        """For each join, the file that completes the records of the one at `path`."""
        folder = posixpath.dirname(path)
        return [
            posixpath.join(folder, join["beside"])
            if "beside" in join
            else join["file"].replace(NAME_SLOT, episode_name(path))
            for join in self.joins
        ]


def episode_name(path: str) -> str:
    """What NAME_SLOT stands for. It is never empty and has no dot, so it cannot leave the run."""
    return posixpath.basename(path).partition(".")[0] or "_"


@dataclass(frozen=True)
class Manifest:
    run_id: str
    sources: tuple[Source, ...]
    data: dict[str, Any]  # as written

    def section(self, name: str) -> dict[str, Any]:
        """`metrics`, `config` or `tracer`; empty when absent."""
        return self.data.get(name) or {}


def read_manifest_file(path: Path) -> Any:
    try:
        return json.loads(decode_text(path.read_bytes()))
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}. Run `rollout-dash detect` again.") from None
    except json.JSONDecodeError as error:
        raise ManifestError(
            f"{path}, line {error.lineno}: {error.msg}. "
            "Correct it, or run `rollout-dash detect --force` to write a new one."
        ) from None
    except (ValueError, RecursionError) as error:
        raise ManifestError(f"{path} is not a manifest: {error}.") from None


def load_manifest(path: Path) -> Manifest:
    data = read_manifest_file(path)
    try:
        return parse_manifest(data)
    except ManifestError as error:
        raise ManifestError(f"{path}: {error}") from None


def parse_manifest(data: Any) -> Manifest:
    _expect(data, dict, "the top level")
    version = data.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise ManifestError(f"version {version} needs a newer rollout-dashboard. Upgrade it.")
    _expect(data.get("rollout_sources"), list, "rollout_sources")
    sources: list[Source] = []
    for number, entry in enumerate(data["rollout_sources"]):
        sources.append(parse_source(entry, f"rollout_sources[{number}]", {s.name for s in sources}))
    for name in "metrics", "config", "tracer":
        _expect(data.get(name) or {}, dict, name)
        for key in "file", "directory":
            if (path := (data.get(name) or {}).get(key)) is not None:
                _inside_run(path, f"{name}.{key}")
    if data.get("tokenizer"):
        _inside_run(data["tokenizer"], "tokenizer")
    for name in "ignored", "tfevents", "more_metrics":
        _expect(data.get(name) or [], list, name)
    for path in data.get("more_metrics") or []:
        _inside_run(path, "more_metrics")
    return Manifest(str(data.get("run_id") or "run"), tuple(sources), data)


def parse_source(entry: Any, where: str = "source", names_taken: Iterable[str] = ()) -> Source:
    _expect(entry, dict, where)
    _reject_typos(entry, SOURCE_KEYS, where)
    key = "glob" if entry.get("glob") else "file"
    if not entry.get(key):
        raise ManifestError(f"{where} needs `file` or `glob`.")
    patterns = tuple(_inside_run(p, f"{where}.{key}") for p in _as_list(entry[key]))
    format_name = entry.get("format")
    if not isinstance(format_name, str) or format_name not in REQUIRED_FIELDS:
        raise ManifestError(
            f"{where}.format: {format_name!r} is not a format."
            f"{suggestion(str(format_name), REQUIRED_FIELDS)}"
        )
    _expect(entry.get("records") or "", str, f"{where}.records")
    _expect(entry.get("where") or {}, dict, f"{where}.where")
    _check_field(entry.get("unique"), f"{where}.unique")
    if "text_log" in entry:
        _check_text_log(entry["text_log"], f"{where}.text_log")
    joins = [_parse_join(join, f"{where}.join") for join in _as_list(entry.get("join"))]
    return Source(
        name=_unused_name(str(entry.get("name") or patterns[0]), set(names_taken)),
        format=format_name,
        patterns=patterns,
        fields=_parse_fields(entry.get("fields") or {}, format_name, f"{where}.fields"),
        exclude=tuple(_inside_run(p, f"{where}.exclude") for p in _as_list(entry.get("exclude"))),
        records=entry.get("records") or None,
        where=entry.get("where") or {},
        unique=entry.get("unique"),
        joins=tuple(filter(None, joins)),
        entry=entry,
    )


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest choice and lists the rest."""
    names = list(choices)
    close = difflib.get_close_matches(wrong, names, n=1)
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return (f" Did you mean {close[0]!r}?" if close else "") + f" Choose from: {listed}."


def _parse_fields(fields: Any, format_name: str, where: str) -> dict[str, Any]:
    _expect(fields, dict, where)
    _reject_typos(fields, FIELD_KEYS, where)
    given = {name: spec for name, spec in fields.items() if spec and name in FIELD_KEYS}
    for name, spec in given.items():
        if name not in _SWITCH_FIELDS:
            _check_field(spec, f"{where}.{name}")
        if name.startswith("content") and re.search(r"\$(?:prompt|completion)\b", str(spec)):
            raise ManifestError(f"{where}.{name}: name a field, not `$prompt` or `$completion`.")
    if format_name == "prompt_completion" and "content_completion" not in given:
        given["content_completion"] = given.pop("content", None)
    for name in REQUIRED_FIELDS[format_name]:
        if not given.get(name):
            raise ManifestError(f"{where}.{name} is missing. The {format_name} format needs it.")
    return given


def _check_field(spec: Any, where: str) -> None:
    for part in _as_list(spec):
        if isinstance(part, dict) and type(part.get("weight")) in (int, float):
            part = {key: value for key, value in part.items() if key != "weight"}
        if isinstance(part, dict) and "nth" in part:
            if type(part["nth"]) is not int or not part["nth"]:
                raise ManifestError(f"{where}.nth must be 1, 2 and so on, or -1 for the last.")
            part = {key: value for key, value in part.items() if key != "nth"}
        if isinstance(part, dict) and "roles" in part:
            _check_roles(part, where)
            part = {key: value for key, value in part.items() if key != "roles"}
        values = list(part.values()) if isinstance(part, dict) and "path" in part else [part]
        if not all(isinstance(value, str) and value for value in values):
            raise ManifestError(f"{where} must be a field's name, a list of names, or null.")


def _check_roles(spec: dict[str, Any], where: str) -> None:
    _expect(spec["roles"], dict, f"{where}.roles")
    if "speaker" not in spec:
        raise ManifestError(f"{where}.roles needs `speaker`, the field that says who speaks.")
    known = "assistant", "user", "system", "tool"
    for role in (role for role in spec["roles"].values() if role not in known):
        raise ManifestError(f"{where}.roles: {role!r} is not a role.{suggestion(str(role), known)}")


def _check_text_log(split: Any, where: str) -> None:
    from .files.text_log.split import split_of

    _expect(split, dict, where)
    try:
        split_of(split)
    except ValueError as error:
        raise ManifestError(f"{where}.{error}") from None


def _parse_join(join: Any, where: str) -> dict[str, Any] | None:
    if not join:
        return None
    _expect(join, dict, where)
    place = "beside" if "beside" in join else "file"
    parsed: dict[str, Any] = {place: _inside_run(join.get(place), f"{where}.{place}")}
    if (place == "file" and NAME_SLOT not in parsed[place]) or "on" in join:
        parsed["on"] = _join_key(join.get("on"), f"{where}.on")
    if "equals" in join:
        parsed["equals"] = _join_key(join["equals"], f"{where}.equals")
        if len(_as_list(parsed["equals"])) != len(_as_list(parsed.get("on", ""))):
            raise ManifestError(f"{where}.equals must name as many fields as `on` does.")
    if "several" in join:
        if join["several"] != "mean":
            raise ManifestError(f"{where}.several must be 'mean', or be left out.")
        parsed["several"] = "mean"
    if "records" in join:
        _expect(join["records"], str, f"{where}.records")
        parsed["records"] = join["records"]
    return parsed


def _join_key(key: Any, where: str) -> Any:
    if not (isinstance(key, list) and key and all(isinstance(name, str) for name in key)):
        _expect(key, str, where)
    return key


def _reject_typos(entry: dict[str, Any], known: Iterable[str], where: str) -> None:
    """Unknown keys are the user's own, unless one is a slip away from a key left out."""
    absent = [key for key in known if key not in entry]
    for key in entry.keys() - set(known):
        if close := difflib.get_close_matches(key.lower(), absent, n=1, cutoff=0.8):
            raise ManifestError(f"{where}.{key} is not a key. Did you mean {close[0]!r}?")


def _inside_run(path: Any, where: str) -> str:
    _expect(path, str, where)
    parts = re.split(r"[/\\]", path)
    if ".." in parts or re.match(r"[/\\]|[A-Za-z]:", path) or "\0" in path:
        raise ManifestError(
            f"{where}: {path!r} leaves the run directory. "
            "Use a path inside it; a symlink there may point elsewhere."
        )
    return "/".join(part for part in parts if part not in ("", ".")) or "."


def _unused_name(name: str, taken: set[str]) -> str:
    candidates = (f"{name} ({n})" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _expect(value: Any, kind: type, where: str) -> None:
    if not isinstance(value, kind):
        wanted = {"dict": "an object", "list": "a list", "str": "a string"}[kind.__name__]
        raise ManifestError(f"{where} must be {wanted}.")
