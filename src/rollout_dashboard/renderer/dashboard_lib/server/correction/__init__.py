"""The back end of the "How this was read" panel: preview another reading of a file, and save it.

A request names a `source` or an unread `file`, and may carry a `reading`: the keys of a source
that say how records become rollouts. It can name only files that the manifest lists.
"""

from __future__ import annotations

from typing import Any

from ...manifest import ManifestError
from ...runs.run import Run
from ..guards import Refusal
from .joined_files import check_joins
from .like_targets import chosen_among, like_targets
from .originals import chosen_originals
from .plan import plan_for
from .preview import preview, saved_reading
from .sampling import source_of
from .saving import remove, save
from .targets import find_target, unread_files


def correct(run: Run, request: Any) -> dict[str, Any]:
    """Answer a POST to `api/reading`. Raises Refusal or NotFound."""
    if not isinstance(request, dict) or not isinstance(request.get("reading") or {}, dict):
        raise Refusal(400, "Send an object, whose `reading` is an object too.")
    if request.get("action") == "list":
        return {"files": list(unread_files(run))}
    target = find_target(run, str(request.get("source") or ""), str(request.get("file") or ""))
    target = target.as_chosen(request)
    reading = target.checked(request.get("reading"))
    check_joins(run, target, reading)
    try:
        # Its keys must have their types before anything is done with them.
        source_of(target, {key: value for key, value in reading.items() if key != "format"})
        if request.get("action") in ("save", "remove"):
            if "saved" in request and request["saved"] != saved_reading(target):
                raise Refusal(
                    409, "This source was changed in run.json meanwhile. Reload the page."
                )
            likes = chosen_among(like_targets(run, target, reading), target, request)
            others = [like.target for like in likes]
            if request["action"] == "remove":
                return remove(run, [target, *(one for one in others if one.place is not None)])
            stopped = chosen_originals(target, request)
            others = [one for one in others if all(one != own.source for own in stopped)]
            plan = plan_for(target, reading, others, reads_files=True)
            replaced = [] if request.get("keeps_included") else plan.included
            saved = save(run, plan.corrections, stopped, replaced)
            unfit = [one.entry.get("name") or one.file for one in plan.unchanged]
            return saved | {"unfit": len(unfit), "unfit_names": unfit, "replaced": len(replaced)}
        return preview(run, target, reading, request)
    except ManifestError as error:
        raise Refusal(400, str(error)) from None
