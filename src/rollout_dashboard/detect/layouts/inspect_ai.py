"""Inspect AI: an `.eval` zip, or the same log as one JSON document."""

from __future__ import annotations

from typing import Any

from ...renderer.dashboard_lib.files.containers import Container
from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    # `epoch` numbers the repeats of a sample; it is not a training step.
    fields = {"id": ["id", "epoch"], "group": "id", "task": "id", "reference": "target"}
    entry = {"format": "inspect_sample", "fields": fields}
    if seen.sample.container is Container.ARCHIVE:
        return [entry] if seen.family.extension == ".eval" or seen.has("epoch", "messages") else []
    is_log = isinstance(seen.first.get("eval"), dict) and seen.has("plan", "samples")
    return [entry | {"records": "samples[]"}] if is_log else []


FRAMEWORK = Framework("Inspect", _entries, r"\.eval$|/\d{4}-\d\d-\d\dT[^/]*_\w{22}\.json$")
