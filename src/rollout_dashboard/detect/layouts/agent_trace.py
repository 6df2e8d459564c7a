"""ATIF documents and LiteLLM call logs that lie outside any Harbor job."""

from __future__ import annotations

from typing import Any

from ...renderer.dashboard_lib.formats.harbor.atif import is_atif
from ...renderer.dashboard_lib.formats.harbor.call_log import is_call
from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    return [{"format": "trajectory"}] if is_atif(seen.first) or is_call(seen.first) else []


FRAMEWORK = Framework("ATIF", _entries, file_is_episode=True)
