"""verl: `<step>.jsonl` in `rollout_data_dir` and `validation_data_dir`."""

from __future__ import annotations

import re
from typing import Any

from .base import Framework, Seen

_SAMPLE_UID = re.compile(r"[^_]+_\d+_\d+")  # the prompt, the sample and the output


def _entries(seen: Seen) -> list[dict[str, Any]]:
    is_named = seen.family.stem == "" or seen.has("gts")
    if not is_named or not seen.has("input", "output", "score", "step"):
        return []
    has_uid = _SAMPLE_UID.fullmatch(str(seen.first.get("uid")))
    fields = {
        "id": has_uid and "uid",
        "content_prompt": "input",
        "content_completion": "output",
        "score": "score",
        "step": "step",
        "group": {"path": "uid", "before": "_"} if has_uid else None,
        "group_by_prompt": not has_uid,
        "reference": seen.one_of("gts"),
    }
    return [{"format": "prompt_completion", "fields": fields}]


FRAMEWORK = Framework("verl", _entries, r"(?:rollout|val|generation)[^/]*/(?:[^/]+/)?\d+\.jsonl$")
