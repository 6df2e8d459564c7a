"""TRL's GRPO trainer, run with `log_completions`."""

from __future__ import annotations

import glob
import posixpath
import re
from typing import Any

from ...renderer.dashboard_lib.files.containers import Container
from ..sample import opening_of
from .base import Framework, Seen

_OWN_COLUMNS = ("step", "prompt", "completion", "advantage")
_LOGGED_REWARD = re.compile(r'"rewards/([^"]+)/mean"')


def _entries(seen: Seen) -> list[dict[str, Any]]:
    if seen.sample.container is not Container.PARQUET or not seen.has(*_OWN_COLUMNS):
        return []
    others = [name for name in seen.first if name not in _OWN_COLUMNS]
    logged = _logged_rewards(seen)
    rewards = [name for name in others if name in logged] or [
        name for name in others if any(type(r.get(name)) is float for r in seen.sample.records)
    ]
    if "reward" in rewards and not logged:
        rewards = ["reward"]
    fields = {
        "content_prompt": "prompt",
        "content_completion": "completion",
        "score": rewards[0] if len(rewards) == 1 else rewards,
        "step": "step",
        "group_by_prompt": True,
        "advantage": "advantage",
    }
    note = "The score is the sum of the reward functions. Their weights are not in the files."
    return [{"format": "prompt_completion", "fields": fields, "notes": len(rewards) > 1 and note}]


def _logged_rewards(seen: Seen) -> set[str]:
    """The reward functions' names, which tell their columns from the user's extra ones."""
    run = glob.escape(posixpath.dirname(posixpath.dirname(seen.family.files[0])))
    patterns = [posixpath.join(run, inner, "trainer_state.json") for inner in ("", "checkpoint-*")]
    states = seen.tree.glob(patterns)
    opening = opening_of(seen.tree.root / states[0], 1 << 16) if states else ""
    return set(_LOGGED_REWARD.findall(opening))


FRAMEWORK = Framework("TRL", _entries, r"/completions_\d+\.parquet$")
