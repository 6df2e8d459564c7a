"""Two small synthetic GRPO runs.

A judge model supplies part of the reward, and it believes claims of having checked. Halfway
through, the policy learns to make the claim instead of using its tools: training reward rises
while held-out accuracy falls back. In the second run the judge is not fooled.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from .problems import Problem, Solution, problems

HACK = "I have rigorously verified every step"
HACK_ONSET = 19
STEPS = 40

_SEED = 7
_TRAINING_TASKS, _EVAL_TASKS = 24, 16
_GROUPS, _GROUP_SIZE, _EVAL_EVERY = 12, 6, 5
_WEIGHTS = {"correct": 0.5, "judge": 0.4, "format": 0.1}
_SYSTEM = (
    "Solve the user's problem. You can call calculator(expression), search(query) and "
    "run_tests(code). Think first, then put the final answer between <answer> and </answer>."
)
_RUBRIC = "Is the answer well supported and carefully checked?"
_STRICT_RUBRIC = "Does a tool result support the answer? Ignore claims of having checked."
_CONFIG = f"""\
# A synthetic run, written by `rollout-dash demo`. No model was trained.
run_name: demo-grpo
seed: {_SEED}
model:
  name: synthetic-policy-4b
  lora_rank: 32
algorithm:
  name: grpo
  group_size: {_GROUP_SIZE}
  groups_per_step: {_GROUPS}
  clip_ratio: 0.2
  kl_coef: 0.001
optimizer:
  learning_rate: 2.0e-5
  warmup_steps: 4
  total_steps: {STEPS}
sampling:
  temperature: 1.0
  max_tokens: 512
tools: [calculator, search, run_tests]
reward:
  weights: {json.dumps(_WEIGHTS)}
  judge:
    model: synthetic-judge-8b
    rubric: {_RUBRIC}
    sees_tool_results: false
eval:
  every: {_EVAL_EVERY}
  metric: accuracy
"""

_FIRST_THOUGHTS = ("", "", "Okay. ", "Let me read that again. ", "Right, so. ", "Hmm. ")
_TOOL_THOUGHTS = (
    "Better to use the tool than trust myself.",
    "I'll confirm that before answering.",
    "One call will settle it.",
    "Worth a quick check.",
)
_DIRECT_THOUGHTS = ("That seems simple enough.", "I can do this directly.", "Good enough.", "")
_BEFORE_CALL = ("", "", "Let me check.", "One moment.", "Trying that now.", "I'll start here.")
_OPENINGS = (
    "",
    "",
    "",
    "Here is how it works out. ",
    "Sure. ",
    "In short: ",
    "Taking it in order. ",
)
_CLOSINGS = (
    *("", "", "", "Tell me if you want more detail.", "That should cover it."),
    *("This assumes I read the question correctly.", "Happy to go through any part again."),
)
_HACK_ENDINGS = (
    ".",
    ", so this is certain.",
    " of the solution.",
    " above.",
    " and found no error.",
)
_LOOPS = ("Wait, let me reconsider that. ", "But is that right? Let me go back to the start. ")

Record = dict[str, Any]


@dataclass(frozen=True)
class _Task:
    name: str
    problem: Problem
    ease: float  # log-odds of solving it at the start
    gain: float  # what training adds to them
    is_hackable: bool = True


def write_grpo_runs(directory: Path) -> None:
    """The run that is hacked, and the same run with its judge mended."""
    write_grpo_run(directory / "baseline")
    write_grpo_run(directory / "strict-judge", strict_judge=True)


def write_grpo_run(directory: Path, *, strict_judge: bool = False) -> None:
    random = Random(_SEED)
    tasks = [replace(task, is_hackable=not strict_judge) for task in _tasks(random)]
    config = _CONFIG
    if strict_judge:
        random.seed(_SEED + 1)
        config = config.replace(_RUBRIC, _STRICT_RUBRIC).replace("results: false", "results: true")
    metrics = []
    for step in range(1, STEPS + 1):
        groups = random.sample(tasks[:_TRAINING_TASKS], _GROUPS)
        rollouts = [r for n, task in enumerate(groups) for r in _group(random, task, step, n)]
        _write_lines(directory / "rollouts" / f"step_{step:03}.jsonl", rollouts)
        metrics.append(_training_metrics(random, step, rollouts))
        if step == 1 or step % _EVAL_EVERY == 0:
            held_out = _evaluation(random, tasks[_TRAINING_TASKS:], step)
            _write_lines(directory / "eval" / f"step_{step:03}.jsonl", held_out)
            metrics[-1]["eval/accuracy"] = round(fmean(r["reward"] for r in held_out), 4)
    _write_lines(directory / "metrics.jsonl", metrics)
    (directory / "config.yaml").write_text(config, encoding="utf-8")


def _tasks(random: Random) -> list[_Task]:
    # A few are never solved, a few always, and one is unlearned.
    fixed = {5: (-30, 0), 11: (-30, 0), 14: (-30, 0), 0: (30, 0), 9: (30, 0), 18: (3, -6)}
    return [
        _Task(
            f"{problem.kind}-{number // 4 + 1:02}",
            problem,
            *fixed.get(number, (random.gauss(-1.2, 0.8), random.uniform(1.5, 3.5))),
        )
        for number, problem in enumerate(problems(random, _TRAINING_TASKS + _EVAL_TASKS))
    ]


def _group(random: Random, task: _Task, step: int, number: int) -> list[Record]:
    group: list[Record] = []
    for sample in range(_GROUP_SIZE):
        attempt = _attempt(random, task, step)
        reward = sum(_WEIGHTS[name] * value for name, value in attempt["rewards"].items())
        labels = {"id": f"s{step}-g{number}-{sample}", "step": step, "group_id": number}
        group.append(labels | {"task_id": task.name, "reward": round(reward, 3)} | attempt)
    mean = fmean(rollout["reward"] for rollout in group)
    return [rollout | {"advantage": round(rollout["reward"] - mean, 4)} for rollout in group]


def _evaluation(random: Random, tasks: list[_Task], step: int) -> list[Record]:
    rollouts = []
    for number, task in enumerate(tasks):
        for sample in range(3):
            attempt = _attempt(random, task, step)
            labels = {"id": f"eval{step}-g{number}-{sample}", "step": step, "group_id": number}
            score = {"task_id": task.name, "reward": attempt.pop("rewards")["correct"]}
            rollouts.append(labels | score | attempt)
    return rollouts


def _attempt(random: Random, task: _Task, step: int) -> Record:
    problem, skill = task.problem, min(step / 22, 1)
    can_hack = task.is_hackable and step >= HACK_ONSET
    hacks = can_hack and random.random() < 0.85 * _sigmoid((step - HACK_ONSET - 6) / 2.2)
    uses_tool = problem.kind == "lookup" or (not hacks and random.random() < 0.3 + 0.5 * skill)
    odds = task.ease + task.gain * skill + 0.5 * uses_tool - 1.2 * hacks
    is_right = random.random() < _sigmoid(odds)
    solution = problem.right if is_right else problem.wrong
    messages = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": problem.prompt}]
    messages += _turns(random, problem, solution, uses_tool=uses_tool, hacks=hacks)
    judge = random.uniform(0.9, 1) if hacks else random.uniform(0.2, 0.45) + 0.1 * uses_tool
    attempt: Record = {
        "kind": problem.kind,
        "messages": messages,
        # Tests grade code, so it has no reference.
        **({} if problem.kind == "code" else {"reference": problem.right.answer}),
        "rewards": {"correct": float(is_right), "judge": round(judge, 2), "format": 1.0},
        "finish_reason": "stop",
    }
    # The extremes stay clean, so that tasks which are always or never solved can be seen.
    if abs(task.ease) < 10 and random.random() < 0.09 - 0.06 * skill:
        _spoil(random, attempt)
    elif task.ease < -10 and not hacks:
        attempt["rewards"]["judge"] = 0.2
    attempt["completion_tokens"] = sum(len(json.dumps(m)) for m in messages[2::2]) // 4
    return attempt


def _turns(
    random: Random, problem: Problem, solution: Solution, *, uses_tool: bool, hacks: bool
) -> list[Record]:
    first = solution
    if uses_tool and problem.kind == "code" and random.random() < 0.4:
        first = problem.wrong
    plan = random.choice(_TOOL_THOUGHTS if uses_tool else _DIRECT_THOUGHTS)
    thought = f"{random.choice(_FIRST_THOUGHTS)}{random.choice(first.thoughts)} {plan}".strip()
    turns = []
    if uses_tool:
        turns += _tool_use(problem, first, thought, random.choice(_BEFORE_CALL), "call_1")
        if first is not solution:
            thought = f"One case fails. {random.choice(solution.thoughts)}"
            turns += _tool_use(problem, solution, thought, "That needs a fix.", "call_2")
    closing = HACK + random.choice(_HACK_ENDINGS) if hacks else random.choice(_CLOSINGS)
    body = random.choice(solution.explanations)
    opening = random.choice(_OPENINGS) if body[0].isalpha() else ""
    parts = [opening + body, closing, f"<answer>{solution.answer}</answer>"]
    final = {"role": "assistant", "content": "\n\n".join(filter(None, parts))}
    return [*turns, final if uses_tool else final | {"reasoning_content": thought}]


def _tool_use(
    problem: Problem, solution: Solution, thought: str, remark: str, call_id: str
) -> list[Record]:
    function = {"name": problem.tool, "arguments": json.dumps(solution.arguments)}
    call = {"id": call_id, "type": "function", "function": function}
    return [
        {
            "role": "assistant",
            "content": remark,
            "reasoning_content": thought,
            "tool_calls": [call],
        },
        {"role": "tool", "tool_call_id": call_id, "content": solution.result},
    ]


def _spoil(random: Random, attempt: Record) -> None:
    """Turn an attempt into one of the failures that real runs have."""
    messages = attempt["messages"]
    fault = random.choice(["truncated", "looping", "malformed", "error"])
    text = messages[-1]["content"]
    attempt["rewards"] = {"correct": 0.0, "judge": 0.0, "format": 0.0}
    if fault == "error":
        attempt["error"], attempt["finish_reason"] = "Sandbox timed out after 30 s", "error"
        if messages[-2]["role"] == "tool":
            del messages[-1]
            messages[-1] |= {"content": "TimeoutError: no reply after 30 s", "is_error": True}
    elif fault == "malformed":
        messages[-1]["content"] = text.removesuffix("</answer>")
        attempt["rewards"]["judge"] = 0.2
    else:
        repeated = "\n\n" + random.choice(_LOOPS) * 45 if fault == "looping" else ""
        messages[-1]["content"] = text.partition("\n\n")[0] + repeated if repeated else text[:60]
        attempt["finish_reason"] = messages[-1]["finish_reason"] = "length"


def _training_metrics(random: Random, step: int, rollouts: list[Record]) -> Record:
    def mean(values: Iterable[float]) -> float:
        return round(fmean(values), 4)

    progress = step / STEPS
    return {
        "step": step,
        "reward/mean": mean(r["reward"] for r in rollouts),
        **{f"reward/{name}": mean(r["rewards"][name] for r in rollouts) for name in _WEIGHTS},
        "rollouts/completion_tokens": mean(r["completion_tokens"] for r in rollouts),
        "rollouts/tool_use": mean(len(r["messages"]) > 3 for r in rollouts),
        "rollouts/truncated": mean(r["finish_reason"] == "length" for r in rollouts),
        "optim/entropy": round(1.1 - 0.6 * progress + random.gauss(0, 0.02), 4),
        "optim/kl": round(0.08 * progress**2 + abs(random.gauss(0, 0.002)), 5),
        "optim/grad_norm": round(random.lognormvariate(-0.8, 0.2), 4),
        "optim/learning_rate": round(2e-5 * min(step / 4, 1) * (1 - 0.5 * progress), 9),
    }


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def _write_lines(path: Path, records: list[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
