"""Decode text however it was saved."""

from __future__ import annotations

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def wide_encoding(head: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that a file's first bytes call for."""
    for mark, name in _MARKS:
        if head.startswith(mark):
            return name
    if len(head) >= 4 and head[0:4:2].count(0) + head[1:4:2].count(0) == 2:
        if head[1] == head[3] == 0:
            return "utf-16-le"
        if head[0] == head[2] == 0:
            return "utf-16-be"
    return None


def _windows_fallback(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Bytes that are not UTF-8 nearly always come from a Windows editor or spreadsheet.
WINDOWS_FALLBACK = "rollout-dashboard-cp1252"
codecs.register_error(WINDOWS_FALLBACK, _windows_fallback)


def decode_text(data: bytes) -> str:
    """A whole file's text, without its byte-order mark."""
    if encoding := wide_encoding(data[:4]):
        return data.decode(encoding, "replace")
    return data.decode("utf-8-sig", WINDOWS_FALLBACK)
