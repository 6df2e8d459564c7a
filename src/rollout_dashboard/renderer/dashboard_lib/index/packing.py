"""Compress what the index keeps. The system's libzstd, if any, is several times zlib's speed."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sqlite3
import zlib
from typing import Any

from ..files.zstd import system_library

_LEVEL = 1


@functools.cache
def _zstd() -> Any:
    library = system_library()
    if library:
        size, data = ctypes.c_size_t, ctypes.c_char_p
        library.ZSTD_compress.argtypes = [data, size, data, size, ctypes.c_int]
        library.ZSTD_decompress.argtypes = [data, size, data, size]
        library.ZSTD_compress.restype = library.ZSTD_decompress.restype = size
    return library


def codec_name() -> str:
    return "zstd" if _zstd() else "zlib"


def compress(data: bytes) -> bytes:
    if not (library := _zstd()):
        return zlib.compress(data, _LEVEL)
    space = ctypes.create_string_buffer(len(data) + len(data) // 128 + 128)  # the worst case
    size = library.ZSTD_compress(space, len(space), data, len(data), _LEVEL)
    if size > len(space):
        raise MemoryError
    return len(data).to_bytes(4, "big") + ctypes.string_at(space, size)


def decompress(packed: bytes) -> bytes:
    if library := _zstd():
        size = int.from_bytes(packed[:4], "big")
        space = ctypes.create_string_buffer(size)
        if library.ZSTD_decompress(space, size, packed[4:], len(packed) - 4) == size:
            return space.raw
    else:
        with contextlib.suppress(zlib.error):
            return zlib.decompress(packed)
    raise sqlite3.DatabaseError("a stored rollout is malformed")
