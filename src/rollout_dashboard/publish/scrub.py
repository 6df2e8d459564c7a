"""Take credentials and this machine's paths out of what is published, and count them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.context.secrets import (
    REDACTED,
    credential_spans,
    redact_settings,
    redact_text,
)

_HOME = re.compile(r"(?<![\w.])(?:/home|/Users|[A-Za-z]:\\Users)[/\\][^\s/\\\"']+")
_ABSOLUTE = re.compile(
    r"(?<![^\s\"'=,(\[])(?:file://|[A-Za-z]:(?=\\))?(?:[/\\][\w.@+~-]+)+[/\\](?=[\w.@+~-])"
)
_TOKEN = re.compile(r"[\w+/=~-]{8,}", re.ASCII)
_FRAGMENT = 8  # characters of a key by which a part of it is recognised
_MOST_FRAGMENTS = 300_000
_MOST_CLEAN_TEXTS, _LONGEST_CLEAN_TEXT = 10_000, 400


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of nested data with `change` applied to every string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(str(key)): map_strings(inner, change) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [map_strings(inner, change) for inner in value]
    return value


def _strings_in(value: Any) -> set[str]:
    """Every distinct string that `map_strings` would visit."""
    found: set[str] = set()
    pending = [value]
    for item in pending:
        if isinstance(item, str):
            found.add(item)
        elif isinstance(item, dict):
            found.update(map(str, item))
            pending += item.values()
        elif isinstance(item, (list, tuple)):
            pending += item
    return found


@dataclass
class Removed:
    """What one scrubber took out, for another to `learn`."""

    credentials: int = 0
    paths: int = 0
    keys: dict[str, None] = field(default_factory=dict)  # in the order in which they were met


class _KeyFragments:
    """Recognises a part of a credential that was met whole, in time that is linear in the part."""

    def __init__(self) -> None:
        self._inner: set[str] = set()
        self._ends: set[str] = set()  # once there are very many keys, only these are kept

    def __bool__(self) -> bool:
        return bool(self._inner)

    def __contains__(self, part: str) -> bool:
        part = part.lower()
        if len(part) < _FRAGMENT or part.isalpha():
            return False
        if part[:_FRAGMENT] in self._ends or part[-_FRAGMENT:] in self._ends:
            return True
        return all(fragment in self._inner for fragment in _fragments(part))

    def add(self, key: str) -> None:
        key = key.lower()
        if len(self._inner) < _MOST_FRAGMENTS:
            self._inner.update(_fragments(key))
        else:
            self._ends.update((key[:_FRAGMENT], key[-_FRAGMENT:]))


def _fragments(text: str) -> Iterator[str]:
    return (text[at : at + _FRAGMENT] for at in range(len(text) - _FRAGMENT + 1))


class Scrubber:
    """`credentials` and `paths` count what has been taken out."""

    def __init__(self, root: Path) -> None:
        self.credentials = self.paths = 0
        places = {str(root), os.path.realpath(root)}
        # A run at /data would otherwise rewrite every mention of that word.
        known = sorted((p for p in places if len(Path(p).parts) > 2), key=len, reverse=True)
        self._places = known
        self._root = re.compile(rf"(?:{'|'.join(map(re.escape, known)) or '(?!)'})(?![\w-])")
        self._keys = _KeyFragments()
        self._clean: set[str] = set()  # field names and prompts recur in every rollout
        self._recorded: Removed | None = None

    def text(self, text: str) -> str:
        """What a model read or wrote. Its sandbox's paths are evidence, and stay."""
        is_short = len(text) <= _LONGEST_CLEAN_TEXT
        if len(text) < 7 or (is_short and text in self._clean):
            return text
        clean, count = redact_text(text)
        if count:
            self.credentials += count
            self._remember(text, clean)
        if self._has_path(clean):
            clean, in_run = self._root.subn("<run>", clean)
            clean, in_home = _HOME.subn("~", clean)
            self.paths += in_run + in_home
        elif is_short and not count:
            if len(self._clean) >= _MOST_CLEAN_TEXTS:
                self._clean.clear()
            self._clean.add(text)
        return clean

    def may_change(self, value: Any) -> bool:
        """False if `excerpts` would leave a value as it is. One search is quicker than many."""
        if self._keys:
            return True
        text = "\n".join(_strings_in(value))
        return self._has_path(text) or bool(credential_spans(text))

    def settings(self, value: Any) -> Any:
        """Config and metadata: secrets go by name too, and any absolute path is shortened."""
        hidden = redact_settings(value)
        if hidden != value:
            self.credentials += str(hidden).count(REDACTED) - str(value).count(REDACTED)
            self._remember(str(value), str(hidden))
        return map_strings(hidden, self._setting)

    def excerpts(self, value: Any) -> Any:
        """Previews and answers. They repeat text that was counted, and may cut a key in two."""
        counts = self.credentials, self.paths  # as `uncounted`, which is slow for every label
        clean = map_strings(value, self._excerpt)
        self.credentials, self.paths = counts
        return clean

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        """For text that has been counted elsewhere."""
        counts = self.credentials, self.paths
        yield
        self.credentials, self.paths = counts

    @contextmanager
    def recording(self) -> Iterator[Removed]:
        """What is taken out within the block. It is complete once the block ends."""
        removed = self._recorded = Removed(-self.credentials, -self.paths)
        yield removed
        removed.credentials += self.credentials
        removed.paths += self.paths
        self._recorded = None

    def learn(self, removed: Removed) -> None:
        """Go on as if this scrubber had taken these out itself."""
        self.credentials += removed.credentials
        self.paths += removed.paths
        for key in removed.keys:
            self._keys.add(key)

    def _has_path(self, text: str) -> bool:
        if "/" not in text and "\\" not in text:
            return False
        return "/home" in text or "Users" in text or any(map(text.__contains__, self._places))

    def _setting(self, text: str) -> str:
        clean = self.text(text)
        if "/" in clean or "\\" in clean:
            clean, count = _ABSOLUTE.subn("…/", clean)
            self.paths += count
        return clean

    def _excerpt(self, text: str) -> str:
        clean = self.text(text)
        return _TOKEN.sub(self._unless_of_a_key, clean) if self._keys else clean

    def _unless_of_a_key(self, token: re.Match[str]) -> str:
        return REDACTED if any(part in self._keys for part in token[0].split("=")) else token[0]

    def _remember(self, text: str, clean: str) -> None:
        for key in _token_parts(text) - _token_parts(clean):
            self._keys.add(key)
            if self._recorded:
                self._recorded.keys[key] = None


def _token_parts(text: str) -> set[str]:
    return {part for token in _TOKEN.findall(text) for part in token.split("=")}
