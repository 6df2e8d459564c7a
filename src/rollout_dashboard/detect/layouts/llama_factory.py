"""LLaMA-Factory: `generated_predictions.jsonl`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if seen.sample.keys != {"prompt", "predict", "label"}:
        return []
    fields = {
        "content_prompt": "prompt",
        "content_completion": "predict",
        "step_from_path": seen.family.has_step,
        "reference": "label",
    }
    return [{"format": "prompt_completion", "fields": fields}]


FRAMEWORK = Framework("LLaMA-Factory", _entries, r"/generated_predictions\.jsonl$")
