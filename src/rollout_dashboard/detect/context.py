"""Choose the run's metrics file and its config."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath
from typing import Any

from ..renderer.dashboard_lib.context.config import read_config
from ..renderer.dashboard_lib.context.metrics import describe_metrics
from ..renderer.dashboard_lib.context.rows import step_rank
from ..renderer.dashboard_lib.files.record import Unreadable
from .examine import Verdict
from .families import directory_template
from .sample import size_of

_MOST_TRIED = 8
_LARGEST_CONFIG = 2 << 20
_LOGS = (".log", ".out", ".txt", ".stdout", ".stderr", ".err")
_NAMED_AS_METRICS = re.compile(r"metric|history|progress|curve|scalars|trainer_(state|log)", re.I)
_NAMED_AS_CONFIG = re.compile(
    r"(?<![a-z])(config|configuration|cfg|args|arguments|h?params|hyperparam\w*|settings|opts?"
    r"|options|flags)(?![a-z])",
    re.IGNORECASE,
)
_NAMED_AS_RESULTS = re.compile(r"result|summary|stats|score|metric|rank|report|pred|eval", re.I)
_PART_OF_A_MODEL = re.compile(
    r"tokenizer|vocab|_tokens|generation_config|processor|\.index|template"
)


def choose_metrics(
    root: Path, unread: list[Verdict], preferred: list[str]
) -> dict[str, Any] | None:
    """Of the files most likely by name, the one with the most series."""
    for path in preferred:
        if described := describe_metrics(root, path):
            return described
    tiers: dict[int, list[Verdict]] = {}
    for verdict in unread:
        if (tier := _metrics_tier(verdict)) is not None:
            tiers.setdefault(tier, []).append(verdict)
    for _, verdicts in sorted(tiers.items()):
        verdicts.sort(key=lambda verdict: verdict.family.template.count("/"))
        found = {
            verdict: described
            for verdict in verdicts[:_MOST_TRIED]
            if (described := describe_metrics(root, verdict.family.files[-1]))
        }
        if found:
            for verdict in found:
                verdict.reason = "metrics too; only one file is charted"
            return max(found.values(), key=lambda entry: _fullness(root, entry))
    return None


def _metrics_tier(verdict: Verdict) -> int | None:
    family, sample = verdict.family, verdict.sample
    if family.stem == "trainer_state":
        return 0
    if family.extension in _LOGS:
        return 3 if family.stem == "orchestrator" else 4
    if not sample.records:
        return None
    if _NAMED_AS_METRICS.search(family.stem):
        return 1 if len(family.files) > 1 and family.has_step else 0
    has_step = any(step_rank(key) is not None for key in sample.keys)
    if sample.is_one_document and len(family.files) > 1:
        return None
    return 2 if has_step and not sample.is_one_document else 5


def _fullness(root: Path, entry: dict[str, Any]) -> tuple[int, int]:
    """Each checkpoint's state holds the whole history so far, so the largest is the latest."""
    size = size_of(root / entry["file"])
    is_state = entry["file"].endswith("trainer_state.json")
    return (1 << 30 if is_state else len(entry["series"])), size


def choose_config(root: Path, unread: list[Verdict], preferred: list[str]) -> dict[str, Any] | None:
    by_path = {verdict.family.files[-1]: verdict for verdict in unread}
    ranks = {path: rank for path in by_path if (rank := _config_rank(path)) is not None}
    for path, rank in ranks.items():
        if rank[0] < 2:
            by_path[path].reason = "settings too; only one config is shown"
    last_resort = None
    for path in [*preferred, *sorted(ranks, key=lambda path: ranks[path])[:_MOST_TRIED]]:
        is_named = path in preferred or ranks[path][0] < 3
        if size_of(root / path) > _LARGEST_CONFIG and not path.endswith("trainer_state.json"):
            continue
        try:
            values = read_config(root / path) if is_named or _is_flat(by_path[path]) else {}
        except Unreadable as error:
            if path in by_path:
                by_path[path].reason = str(error)
            continue
        if "model_type" in values and {"architectures", "transformers_version"} & values.keys():
            last_resort = last_resort or {"file": path, "values": values}  # not hyperparameters
        elif values:
            return {"file": path, "values": values}
    return last_resort


def _config_rank(file: str) -> tuple[int, bool, int, bool] | None:
    path = PurePosixPath(file)
    if path.suffix.lower() not in (".json", ".yaml", ".yml", ".toml"):
        return None
    if _PART_OF_A_MODEL.search(path.name) or path.name in ("pyproject.toml", "package.json"):
        return None
    folders = set(path.parts[:-1])
    is_with_configs = bool(folders & {"config", "configs", "conf", ".hydra"})
    if (is_with_configs and path.stem == "rl") or _NAMED_AS_CONFIG.search(path.stem):
        tier = 0
    elif is_with_configs or (path.stem == "metadata" and folders):
        tier = 1
    elif path.name == "trainer_state.json":
        tier = 2
    elif not folders and not _NAMED_AS_RESULTS.search(path.stem):
        tier = 3
    else:
        return None
    is_per_step = directory_template(str(path.parent)) != str(path.parent) and not is_with_configs
    return tier, is_per_step, len(folders), path.stem not in ("config", "rl")


def _is_flat(verdict: Verdict) -> bool:
    """Whether a file that is not named as a config looks like one: mostly single values."""
    if verdict.family.extension != ".json":
        return True
    sample = verdict.sample
    if not sample.is_one_document or not isinstance(sample.records[0], dict):
        return False
    values = sample.records[0].values()
    return sum(not isinstance(value, (list, dict)) for value in values) * 2 > len(values) > 1
