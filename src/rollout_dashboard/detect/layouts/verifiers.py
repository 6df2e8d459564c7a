"""verifiers: `results.jsonl` up to 0.1, and traces or episodes since."""

from __future__ import annotations

from typing import Any

from .base import Framework, Seen


def is_trace_file(seen: Seen) -> bool:
    is_episode = seen.has("traces") and bool(seen.one_of("ok", "errors", "env"))
    return is_episode or (seen.has("nodes") and bool(seen.one_of("rewards", "task")))


def trace_entry(**fields: Any) -> dict[str, Any]:
    group = "group.id|group_id|info.group_id|task.data.idx|traces[0].task.data.idx"
    return {"format": "verifiers_trace", "fields": {"id": "id", "group": group, **fields}}


def results_entry(seen: Seen) -> dict[str, Any]:
    fields = {
        "id": seen.one_of("rollout_id"),
        "content_prompt": "prompt",
        "content_completion": "completion",
        "score": "reward",
        "step_from_path": seen.family.has_step,
        "group": seen.one_of("group_id", "example_id", "id"),
        "advantage": seen.one_of("advantage"),
        "reference": seen.one_of("answer"),
    }
    if not seen.has("env_name"):  # example ids are unique only within an environment
        fields["task"] = seen.one_of("example_id", "id")
    return {"format": "prompt_completion", "fields": fields}


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if is_trace_file(seen):
        return [trace_entry(step_from_path=seen.family.has_step)]
    is_results = seen.has("prompt", "completion", "reward") and seen.family.stem == "results"
    is_own = seen.has("answer", "task") or seen.has("example_id", "is_completed")
    has_examples = seen.one_of("example_id", "id") and not seen.has("step")
    return [results_entry(seen)] if is_results and is_own and has_examples else []


FRAMEWORK = Framework(
    "verifiers", _entries, r"/evals/.*/(?:results\.jsonl|metadata\.json)$|/traces\.jsonl$"
)
