"""Take credentials and this machine's paths out of what is published, and count them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.context.secrets import REDACTED, redact_settings, redact_text

_HOME = re.compile(r"(?<![\w.])(?:/home|/Users|[A-Za-z]:\\Users)[/\\][^\s/\\\"']+")
_ABSOLUTE = re.compile(
    r"(?<![^\s\"'=,(\[])(?:file://|[A-Za-z]:(?=\\))?(?:[/\\][\w.@+~-]+)+[/\\](?=[\w.@+~-])"
)
_TOKEN = re.compile(r"[\w+/=~-]{8,}", re.ASCII)
_MOST_REMEMBERED = 1 << 20


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(str(key)): map_strings(inner, change) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [map_strings(inner, change) for inner in value]
    return value


class Scrubber:
    def __init__(self, root: Path) -> None:
        self.credentials = self.paths = 0
        places = {str(root), os.path.realpath(root)}
        # A run at /data would otherwise rewrite every mention of that word.
        known = sorted((p for p in places if len(Path(p).parts) > 2), key=len, reverse=True)
        self._root = re.compile(rf"(?:{'|'.join(map(re.escape, known)) or '(?!)'})(?![\w-])")
        self._seen = ""  # the credentials met, by which their clipped ends are known

    def text(self, text: str) -> str:
        """What a model read or wrote. Its sandbox's paths are evidence, and stay."""
        if len(text) < 8:
            return text
        clean, count = redact_text(text)
        if count:
            self.credentials += count
            self._remember(text, clean)
        if "/" in clean or "\\" in clean:
            clean, in_run = self._root.subn("<run>", clean)
            has_home = "/home" in clean or "Users" in clean
            clean, in_home = _HOME.subn("~", clean) if has_home else (clean, 0)
            self.paths += in_run + in_home
        return clean

    def settings(self, value: Any) -> Any:
        """Config and metadata: secrets go by name too, and any absolute path is shortened."""
        hidden = redact_settings(value)
        if hidden != value:
            self.credentials += str(hidden).count(REDACTED) - str(value).count(REDACTED)
            self._remember(str(value), str(hidden))
        return map_strings(hidden, self._setting)

    def excerpts(self, value: Any) -> Any:
        """Previews and answers. They repeat text that was counted, and may cut a key in two."""
        counts = self.credentials, self.paths
        clean = map_strings(value, self._excerpt)
        self.credentials, self.paths = counts
        return clean

    def _setting(self, text: str) -> str:
        clean, count = _ABSOLUTE.subn("…/", self.text(text))
        self.paths += count
        return clean

    def _excerpt(self, text: str) -> str:
        clean = self.text(text)
        if self._seen and len(clean) >= 8:
            return _TOKEN.sub(lambda t: REDACTED if self._is_of_a_key(t[0]) else t[0], clean)
        return clean

    def _is_of_a_key(self, token: str) -> bool:
        pieces = (piece for piece in token.lower().split("=") if len(piece) >= 8)
        return any(not piece.isalpha() and piece in self._seen for piece in pieces)

    def _remember(self, text: str, clean: str) -> None:
        kept = {piece for token in _TOKEN.findall(clean) for piece in token.split("=")}
        for token in _TOKEN.findall(text):
            for piece in set(token.split("=")) - kept:
                if len(self._seen) < _MOST_REMEMBERED and piece.lower() not in self._seen:
                    self._seen += f" {piece.lower()}"
