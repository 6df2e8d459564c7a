"""What the API's requests do with an open run. handler.py reads them, and sends the answers."""

from __future__ import annotations

import contextlib
import json
import math
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

from ..analysis.annotations import save_note
from ..analysis.table import answer
from ..core.failure import Failure
from ..export import export, format_named
from ..index.query import QueryError
from ..notes import BadNote
from ..runs.question import NotFound, Question
from ..runs.run import Run
from .guards import Refusal
from .polling import patience

_KEY_PATIENCE_SECONDS = 20  # a link to a rollout may be opened before that rollout is indexed
_BY_KEY = {"rollouts": "rollout", "raw": "raw"}


def get(run: Run, name: str, key: str | None, params: dict[str, str]) -> dict[str, Any]:
    """The answer of `api/NAME` or `api/NAME/KEY`."""
    if key and name in _BY_KEY:
        with contextlib.suppress(NotFound):
            return answer(run, _BY_KEY[name], Question(params | {"key": key}, 0))
        return answer(run, _BY_KEY[name], Question(params | {"key": key}, _KEY_PATIENCE_SECONDS))
    route = f"{name}/{key}" if key else name
    with patience(route, params) as seconds:
        return answer(run, route, Question(params, seconds))


def post(run: Run, name: str, body: bytes) -> dict[str, Any]:
    """The answer of a POST to `api/reading` or `api/notes`."""
    try:
        edit = json.loads(body)
    except (ValueError, RecursionError):
        raise BadNote("The request is not JSON.") from None
    if name == "reading":
        from .correction import correct

        return correct(run, edit)
    try:
        return run.recovering(lambda: save_note(run, edit))
    except OSError as error:
        advice = "Make it writable, or use a copy made by `rollout-dash detect --out`."
        raise Refusal(507, f"{run.notes.path}: {error.strerror}. {advice}") from None


@contextlib.contextmanager
def download(run: Run, params: dict[str, str]) -> Iterator[tuple[str, str, Iterator[str | bytes]]]:
    """The file name, media type and pieces of `api/export`. A mistake is raised on entry."""
    question = Question(params)
    wanted = format_named(question.text("format", "jsonl"))
    answer(run, "run", Question(patience=math.inf))
    with contextlib.closing(export(run, question)) as pieces:
        next(pieces)
        stem = re.sub(r"[^\w.-]+", "_", run.manifest.run_id, flags=re.ASCII)[:80]
        yield f"{stem}.{wanted.extension}", wanted.media_type, pieces


def explained(error: Exception) -> tuple[int, dict[str, Any]]:
    """The status and the answer for what a request raised."""
    if isinstance(error, QueryError):
        return 400, {"error": str(error), "position": error.position}
    if isinstance(error, (BadNote, NotFound)):
        return 400 if isinstance(error, BadNote) else 404, {"error": str(error)}
    if isinstance(error, Failure):
        return 500, {"error": str(error)}
    if isinstance(error, sqlite3.Error):
        return 500, {"error": f"The index failed: {error}. Free some disk space, and start again."}
    return 500, {"error": f"The dashboard has a fault: {error!r}"}
