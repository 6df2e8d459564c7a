"""A synthetic Tracer tree: four jobs on one pool of tasks, with a ledger and converted data."""

from __future__ import annotations

import json
import random
import string
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ..renderer.dashboard_lib.formats.sft_dataset import RUBRIC
from .tracer_script import BUGS, Bug, conversation

_BATCH = "small-fixes"
_REPOSITORIES = ("orchard", "lantern", "tidepool", "kiln")
_HELD_BACK = 4  # tasks that are staged and never run
_PASS_CHANCE = {"easy": 0.25, "medium": 0.0, "hard": -0.25}
# An exception's type and message, and how many phases were reached.
_BROKEN_IMAGE = ("RuntimeError", "Docker compose command failed: the base image is gone", 1)
_ACCIDENTS = (
    ("AgentTimeoutError", "Agent execution timed out after 1800 seconds", 4),
    ("NonZeroAgentExitCodeError", "The agent exited with code 1", 3),
    ("VerifierTimeoutError", "Verifier execution timed out after 600 seconds", 4),
)
_PHASES = {"environment_setup": 40, "agent_setup": 8, "agent_execution": 400, "verifier": 30}


@dataclass(frozen=True)
class _Task:
    name: str
    bug: Bug
    difficulty: str


@dataclass(frozen=True)
class _Job:
    scaffold: str
    model: str
    skill: float
    start: datetime
    done: int | None = None  # how many trials have finished, if not all

    @property
    def name(self) -> str:
        return f"{_BATCH}-{self.scaffold}-1.0-{self.model}-{self.start:%Y%m%d%H%M%S}"


_JOBS = (
    _Job("shell-agent", "demo-8b", 0.35, datetime(2026, 3, 2, 9)),
    _Job("shell-agent", "demo-70b", 0.8, datetime(2026, 3, 3, 9)),
    _Job("editor-agent", "demo-70b", 0.85, datetime(2026, 3, 4, 9)),
    _Job("editor-agent", "demo-8b", 0.4, datetime(2026, 3, 5, 9), done=16),
)


def write_tracer_tree(directory: Path) -> None:
    artifacts, chance = directory / "artifacts", random.Random(7)
    tasks = [
        _Task(f"{repository}__{bug.function}", bug, chance.choice(list(_PASS_CHANCE)))
        for repository in _REPOSITORIES
        for bug in BUGS
    ]
    for task in tasks:
        folder = artifacts / "tasks" / _BATCH / task.name
        labels = f'difficulty = "{task.difficulty}"\ntags = ["{task.bug.language}", "library"]'
        _write(folder / "task.toml", f'[metadata]\ncategory = "bugfix"\n{labels}\n')
        _write(folder / "instruction.md", task.bug.report)
    ledger = [f"- task_id: {tasks[-1].name}\n  status: skipped\n  note: Its tests need a network."]
    history = []
    for number, job in enumerate(_JOBS, 1):
        rewards = _write_job(artifacts, job, tasks[:-_HELD_BACK], chance)
        if job.done is None:
            ledger += [
                f"- task_id: {task}\n  status: {'done' if reward else 'failed'}"
                for task, reward in rewards.items()
            ]
            history.append(
                f"- id: run_{number:03}\n  started_at: '{job.start.isoformat()}Z'\n"
                f"  completed_at: '{_after(job.start, 4 * 3600)}'\n  status: completed"
            )
    _write(artifacts / "processed_tasks.yaml", "\n".join(["runs:", *ledger, ""]))
    _write(artifacts / "index.yaml", "\n".join(["runs:", *history, ""]))


def _write_job(
    artifacts: Path, job: _Job, tasks: list[_Task], chance: random.Random
) -> dict[str, float | None]:
    folder = artifacts / "jobs" / job.name
    rewards: dict[str, float | None] = {}
    records = []
    for number, task in enumerate(tasks if job.done is None else tasks[: job.done + 2]):
        suffix = "".join(chance.choices(string.ascii_letters, k=7))
        trial = folder / f"{task.name[:32].rstrip('_-')}__{suffix}"
        error = chance.choice(_ACCIDENTS) if chance.random() < 0.12 else None
        error = _BROKEN_IMAGE if number == 5 else error
        passes = number != 9 and chance.random() < job.skill + _PASS_CHANCE[task.difficulty]
        messages = conversation(task.bug, chance, passes=passes, edits="editor" in job.scaffold)
        config = {
            "task": {"path": f"artifacts/tasks/{_BATCH}/{task.name}", "source": _BATCH},
            "agent": {"name": job.scaffold, "model_name": job.model},
        }
        _write(trial / "config.json", json.dumps(config))
        if job.done is not None and number >= job.done:
            _write_calls(trial, job, messages[:5], is_refused=False)
            continue
        is_refused = error is _ACCIDENTS[1]
        if error is not _BROKEN_IMAGE:
            _write_calls(
                trial, job, messages[:5] if is_refused else messages, is_refused=is_refused
            )
        reward = rewards[task.name] = float(passes) if error in (None, _ACCIDENTS[0]) else None
        result = _result(job.start + timedelta(minutes=8 * number), reward, error, chance)
        _write(
            trial / "result.json", json.dumps({"task_name": task.name, "config": config, **result})
        )
        if reward is not None:
            verdict = (
                "6 passed" if reward else f"FAILED test_{task.bug.function}\n1 failed, 5 passed"
            )
            _write(trial / "verifier" / "test-stdout.txt", verdict)
        if reward and not error:
            records.append(_record(task, job, messages, chance))
    finish = _after(job.start, 4 * 3600) if job.done is None else None
    summary = {"started_at": job.start.isoformat(), "finished_at": finish}
    summary_with_plan = {**summary, "n_total_trials": len(tasks), "stats": {"n_retries": 1}}
    _write(folder / "result.json", json.dumps(summary_with_plan))
    if job.done is None:
        _write_dataset(artifacts / "sft_data" / job.name, records)
    return rewards


def _write_calls(
    trial: Path, job: _Job, messages: list[dict[str, Any]], *, is_refused: bool
) -> None:
    """One line per call, each with the whole history, as the proxy logs them."""
    calls: list[dict[str, Any]] = [
        {
            "success": True,
            "request_body": {"model": job.model, "messages": messages[:turn]},
            "response_body": {"choices": [{"message": message}]},
            "usage": {
                "prompt_tokens": _tokens(messages[:turn]),
                "completion_tokens": _tokens(message),
            },
        }
        for turn, message in enumerate(messages)
        if message["role"] == "assistant"
    ]
    if is_refused:
        failure = {
            "error_type": "RateLimitError",
            "status_code": 429,
            "message": "Too many requests",
        }
        calls += [
            {"success": False, "request_body": calls.pop()["request_body"], "failure": failure}
        ] * 2
    _write(
        trial / "agent" / "litellm-trajectory.jsonl", "".join(f"{json.dumps(c)}\n" for c in calls)
    )


def _result(
    start: datetime, reward: float | None, error: tuple[str, str, int] | None, chance: random.Random
) -> dict[str, Any]:
    result: dict[str, Any] = {"started_at": _after(start, 0)}
    elapsed = 0.0
    for phase, usual in list(_PHASES.items())[: error[2] if error else None]:
        began, elapsed = elapsed, elapsed + usual * chance.uniform(0.5, 1.5)
        result[phase] = {"started_at": _after(start, began), "finished_at": _after(start, elapsed)}
    result["finished_at"] = _after(start, elapsed)
    result["verifier_result"] = None if reward is None else {"rewards": {"reward": reward}}
    result["exception_info"] = error and {
        "exception_type": error[0],
        "exception_message": error[1],
        "exception_traceback": f'  File "trial.py", line 1, in run\n{error[0]}: {error[1]}',
    }
    return result


def _record(
    task: _Task, job: _Job, messages: list[dict[str, Any]], chance: random.Random
) -> dict[str, Any]:
    """The conversation as a chat template spells it, with tool results as user turns."""
    turns = []
    for message in messages:
        role, text = message["role"], message["content"]
        if role == "tool":
            role, text = "user", f"<tool_response>\n{text}\n</tool_response>"
        elif role == "assistant":
            text = f"<think>\n{message['reasoning_content']}\n</think>\n\n{text}"
            for call in message.get("tool_calls", ()):
                text += f"\n<tool_call>\n{json.dumps(call['function'])}\n</tool_call>"
        turns.append({"role": role, "content": text})
    marks = {code: round(chance.betavariate(1 + 3 * job.skill, 1.2), 4) for code in RUBRIC}
    composite = round(sum(weight * marks[code] for code, (weight, *_) in RUBRIC.items()), 4)
    score = {f"{code}_score": mark for code, mark in marks.items()} | {"composite_score": composite}
    return {"messages": turns, "_instance_id": task.name, "_agent_type": "main", "_score": score}


def _write_dataset(folder: Path, records: list[dict[str, Any]]) -> None:
    lengths = [_tokens(record["messages"]) for record in records]
    stats = {
        "count": len(records),
        "total_tokens": sum(lengths),
        "token_lens": {"mean": sum(lengths) // len(lengths), "max": max(lengths), "gt_128k": 0},
    }
    _write(folder / "lf.json", json.dumps(records, indent=1))
    _write(folder / "lf.stats.json", json.dumps(stats))


def _tokens(value: Any) -> int:
    return len(json.dumps(value)) // 4


def _after(start: datetime, seconds: float) -> str:
    return f"{(start + timedelta(seconds=seconds)).isoformat()}Z"


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
