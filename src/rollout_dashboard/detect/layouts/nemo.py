"""NeMo Gym's Responses rollouts, and NeMo-RL's `train_data_step<N>.jsonl`."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def _gym_entries(seen: Seen) -> list[dict[str, Any]]:
    if not seen.has("responses_create_params", "response"):
        return []
    task = seen.one_of("_ng_task_index")
    has_system = "instructions" in (seen.first.get("responses_create_params") or ())
    fields = {
        "content_system": has_system and "responses_create_params.instructions",
        "content_prompt": "responses_create_params.input",
        "content_completion": "response.output",
        "score": "reward",
        "step_from_path": seen.family.has_step,
        "group": task,
        "task": task,
        "group_by_prompt": not task,
    }
    return [{"format": "prompt_completion", "fields": fields}]


def _rl_entries(seen: Seen) -> list[dict[str, Any]]:
    """Every value is wrapped in a list of one, and turns are texts without roles."""
    content = seen.first.get("content")
    if not seen.has("rewards", "idx") or not isinstance(content, list) or len(content) != 1:
        return []
    fields = {
        "id": "idx",
        "content": "content[0]",
        "score": "rewards",
        "step_from_path": seen.family.has_step,
        "group_by_prompt": True,
    }
    return [{"format": "conversation_list", "fields": fields}]


GYM = Framework("NeMo Gym", _gym_entries, r"rollouts\.jsonl$")
RL = Framework("NeMo-RL", _rl_entries, r"_data_step\d+\.jsonl$")
