"""Zstandard from the first provider that exists: Python 3.14, libzstd, `zstandard`."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import io
from collections.abc import Callable
from typing import IO, Any

from .record import Unreadable

Opener = Callable[[IO[bytes]], Any]

_LIBRARY_NAMES = (
    "libzstd.so.1",
    "libzstd.1.dylib",
    "/opt/homebrew/lib/libzstd.dylib",
    "/usr/local/lib/libzstd.dylib",
    "libzstd.dll",
    "zstd.dll",
)


class _Buffer(ctypes.Structure):
    """ZSTD_inBuffer and ZSTD_outBuffer share this layout."""

    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t), ("pos", ctypes.c_size_t))


class _LibraryReader(io.RawIOBase):
    def __init__(self, library: ctypes.CDLL, stored: IO[bytes]) -> None:
        self._library, self._stored = library, stored
        self._context = library.ZSTD_createDStream()
        self._block = b""
        self._input = _Buffer()
        self._inside_frame = False

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        space = (ctypes.c_char * len(target)).from_buffer(target)
        output = _Buffer(ctypes.addressof(space), len(target), 0)
        while not output.pos:
            if self._input.pos == self._input.size:
                self._block = self._stored.read(1 << 17)
                address = ctypes.cast(ctypes.c_char_p(self._block), ctypes.c_void_p)
                self._input = _Buffer(address, len(self._block), 0)
            if not self._block and not self._inside_frame:
                break
            result = self._library.ZSTD_decompressStream(self._context, output, self._input)
            if self._library.ZSTD_isError(result):
                raise Unreadable("The Zstandard data is damaged. Copy the file again.")
            self._inside_frame = result != 0
            if not self._block and not output.pos and self._inside_frame:
                raise EOFError
        return int(output.pos)

    def close(self) -> None:
        if not self.closed:
            self._library.ZSTD_freeDStream(self._context)
        super().close()


def _from_standard_library() -> Opener:
    opener: Opener = importlib.import_module("compression.zstd").ZstdFile
    return opener


def system_library() -> ctypes.CDLL | None:
    for name in _LIBRARY_NAMES:
        with contextlib.suppress(OSError):
            return ctypes.CDLL(name)
    return None


def _from_system_library() -> Opener:
    if not (library := system_library()):
        raise ImportError("libzstd")
    buffer = ctypes.POINTER(_Buffer)
    library.ZSTD_createDStream.restype = ctypes.c_void_p
    library.ZSTD_freeDStream.argtypes = [ctypes.c_void_p]
    library.ZSTD_decompressStream.argtypes = [ctypes.c_void_p, buffer, buffer]
    library.ZSTD_decompressStream.restype = ctypes.c_size_t
    library.ZSTD_isError.argtypes = [ctypes.c_size_t]
    return functools.partial(_LibraryReader, library)


def _from_package() -> Opener:
    decompressor = importlib.import_module("zstandard").ZstdDecompressor
    return lambda stored: decompressor().stream_reader(stored, read_across_frames=True)


PROVIDERS = (_from_standard_library, _from_system_library, _from_package)


@functools.cache
def find_opener() -> Opener | None:
    for provider in PROVIDERS:
        try:
            return provider()
        except ImportError:
            continue
    return None


def open_zstd(stored: IO[bytes]) -> Any:
    """A readable stream of all the frames in `stored`."""
    opener = find_opener()
    if opener is None:
        raise Unreadable("Zstandard needs a decoder. Run: python -m pip install zstandard")
    return opener(stored)
