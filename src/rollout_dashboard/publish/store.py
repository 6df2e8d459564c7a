"""Write a site's data as named JSON blobs, within a static host's limits."""

from __future__ import annotations

import itertools
import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.core import limits
from ..renderer.dashboard_lib.core.output import to_json

LARGEST_FILE = 20 * limits.MB  # Cloudflare Pages takes 25 MiB
_SAMPLED, _CHARACTERS_PER_ESCAPE = 4_000, 30
_ITEMS_AT_ONCE = 1_000
_LONG_TEXT, _GAP, _ENCODED_GAP = 200, "\0gap", b"\\u0000gap"
_COMMON_ESCAPES = (b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\t", b"\\t")
_NOT_CONTROLS = bytes(range(32, 256))
_ENCODER = json.JSONEncoder(allow_nan=False, check_circular=False, separators=(",", ":"))


def encoded(value: Any) -> bytes:
    """Compact JSON. Python writes ASCII fastest, so that is kept unless it is mostly escapes."""
    try:
        text = _ENCODER.encode(value)
        if text.count("\\u", 0, _SAMPLED) * _CHARACTERS_PER_ESCAPE < min(len(text), _SAMPLED):
            return text.encode()
    except (ValueError, TypeError, RecursionError):
        pass  # `to_json` spells out NaN and the like
    return to_json(value).encode()


def encoded_with_messages(body: dict[str, Any]) -> bytes:
    """`encoded` for a rollout. `replace` escapes its long texts in a fifth of the time."""
    texts, messages = [], []
    for message in body["messages"]:
        if text := _escaped(message["content"]):
            texts.append(text)
        messages.append(message | {"content": _GAP} if text else message)
    around = encoded(body | {"messages": messages}).split(_ENCODED_GAP)
    if len(around) != len(texts) + 1:  # the rollout holds the placeholder itself
        return encoded(body)
    return b"".join(itertools.chain(*zip(around, [*texts, b""], strict=True)))


def _escaped(text: str) -> bytes | None:
    """A text as it stands in JSON. None if it is short, or needs a rare escape."""
    if len(text) < _LONG_TEXT:
        return None
    try:
        data = text.encode()
    except UnicodeEncodeError:
        return None
    for sign, escape in _COMMON_ESCAPES:
        data = data.replace(sign, escape)
    return None if data.translate(None, _NOT_CONTROLS) else data


class Store:
    """A blob is `NAME.json`, continued in `NAME.1.json` and so on if it is too large for one."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.parts: dict[str, int] = {}  # of the blobs that have several

    def put(self, name: str, value: Any) -> None:
        self.put_pieces(name, [to_json(value).encode()])

    def put_list(self, name: str, values: Iterable[Any]) -> None:
        """A list that need not fit in memory."""
        rest = iter(values)
        batches = iter(lambda: list(itertools.islice(rest, _ITEMS_AT_ONCE)), [])
        self.put_joined(name, map(encoded, batches))

    def put_columns(self, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """A list under each name, from one pass over rows that have a value for each."""
        with ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile()) for _ in names]
            rest = iter(rows)
            while batch := list(itertools.islice(rest, _ITEMS_AT_ONCE)):
                for file, values in zip(files, zip(*batch, strict=True), strict=True):
                    file.write(encoded(values) + b"\n")
            for name, file in zip(names, files, strict=True):
                file.seek(0)
                self.put_joined(name, map(bytes.rstrip, file))

    def put_joined(self, name: str, lists: Iterable[bytes]) -> None:
        """One list of the items of several, each of which is JSON already and is not empty."""
        items = ((b"," if place else b"") + data[1:-1] for place, data in enumerate(lists))
        self.put_pieces(name, itertools.chain([b"["], items, [b"]"]))

    def put_pieces(self, name: str, pieces: Iterable[bytes]) -> None:
        pending, number = bytearray(), 0
        for piece in pieces:
            pending += piece
            while len(pending) > LARGEST_FILE:
                self._new_file(name, number).write_bytes(pending[:LARGEST_FILE])
                del pending[:LARGEST_FILE]
                number += 1
        self._new_file(name, number).write_bytes(pending)
        if number:
            self.parts[name] = number + 1

    def move_in(self, directory: Path, old: str, new: str, parts: int) -> None:
        """Take over a blob from the store in another directory, under a new name."""
        for number in range(parts):
            (directory / _file_name(old, number)).replace(self._new_file(new, number))
        if parts > 1:
            self.parts[new] = parts

    def _new_file(self, name: str, number: int) -> Path:
        path = self._directory / _file_name(name, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _file_name(name: str, number: int) -> str:
    return f"{name}.{number}.json" if number else f"{name}.json"


class Shards:
    """A long list, cut into blobs of about one size. `starts` is each one's first index."""

    def __init__(self, store: Store, folder: str, size: int) -> None:
        self._store, self._folder, self._size = store, folder, size
        self._pending: list[bytes] = []
        self._pending_bytes = 0
        self.starts: list[int] = []
        self.count = 0

    def add(self, value: Any, encode: Callable[[Any], bytes] = encoded) -> None:
        if not self._pending:
            self.starts.append(self.count)
        data = encode(value)
        self._pending.append(data)
        self._pending_bytes += len(data)
        self.count += 1
        if self._pending_bytes >= self._size:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            name = f"{self._folder}/{len(self.starts) - 1}"
            self._store.put_pieces(name, [b"[", b",".join(self._pending), b"]"])
            self._pending, self._pending_bytes = [], 0
