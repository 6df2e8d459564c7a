"""SkyRL: `dumped_evals/global_step_N_evals/<dataset>.jsonl`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if not seen.has("input_prompt", "output_response", "score"):
        return []
    fields = {
        "content_prompt": "input_prompt",
        "content_completion": "output_response",
        "score": "score",  # a number, or one per token
        "step_from_path": seen.family.has_step,
        "group_by_prompt": True,
    }
    return [{"format": "prompt_completion", "fields": fields}]


FRAMEWORK = Framework("SkyRL", _entries, r"/global_step_\d+_evals/[^/]+\.jsonl$")
