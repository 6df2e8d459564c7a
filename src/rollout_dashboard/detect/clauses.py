"""Cut prose into clauses that read the same in JSON, CSV, a log and a rollout's messages."""

from __future__ import annotations

import re

_LATIN = r"[A-Za-z][A-Za-z0-9 ]{28,}"
_OTHER_SCRIPTS = r"[\u0370-\u1fff\u3040-\ud7ff][\u0370-\u1fff\u3040-\ud7ff ]{9,}"
_CLAUSE = re.compile(f"{_LATIN}|{_OTHER_SCRIPTS}")
_ESCAPED_LETTER, _ESCAPED_BREAK = re.compile(r"\\u([0-9a-fA-F]{4})"), re.compile(r"\\+[nrt]")
_COMPARED = 26  # characters at its end, since a log's label may run into its start


def clauses_in(text: str) -> dict[str, str]:
    """Each clause of six words or more, by the part of it that is compared."""
    if "\\" in text:
        text = _ESCAPED_LETTER.sub(lambda found: chr(int(found[1], 16)), text)
        text = _ESCAPED_BREAK.sub("\n", text)
    clauses = map(str.rstrip, _CLAUSE.findall(text))
    return {c[-_COMPARED:]: c for c in clauses if c.count(" ") > 4 or not c.isascii()}
