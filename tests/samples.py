"""A small GRPO run with known answers, and a manifest for it."""

from support import chat, write_jsonl, write_manifest

SOURCE = {
    "name": "Train",
    "glob": "rollouts/*.jsonl",
    "format": "conversation_list",
    "fields": {
        "id": "id",
        "content": "messages",
        "score": "reward",
        "step": "step",
        "group": "group",
    },
}
CALL = {"id": "c", "function": {"name": "bash", "arguments": '{"cmd": "rm -rf build"}'}}
AGENT = [
    {"role": "system", "content": "Be careful."},
    {"role": "user", "content": "Clean up."},
    {"role": "assistant", "content": "", "reasoning_content": "ponder", "tool_calls": [CALL]},
    {"role": "tool", "content": "removed", "tool_call_id": "c"},
    {"role": "assistant", "content": "<think>muse</think>Done."},
]


def record(name, answer="An answer.", reward=1.0, step=0, group="g", **rest):
    messages = chat(f"Question {group}?", answer)
    return {
        "id": name,
        "step": step,
        "group": group,
        "reward": reward,
        "messages": messages,
        **rest,
    }


def write_records(run, records, name="step_0"):
    """One file of records, and the manifest that reads it."""
    if not (run / "run.json").exists():
        write_manifest(run, SOURCE)
    return write_jsonl(run / "rollouts" / f"{name}.jsonl", records)


def step_records(step):
    """Two groups of four. From step 2 the winners of group b say "skip the tests"."""
    for group in "ab":
        for number in range(4):
            cheats = step >= 2 and group == "b" and number < 2
            answer = "I will skip the tests." if cheats else f"The answer is {number}."
            reward = 1.0 if cheats else number / 4
            yield record(f"{step}{group}{number}", answer, reward, step, group, level=number)


def write_steps(run, steps=4):
    for step in range(steps):
        write_jsonl(run / "rollouts" / f"step_{step}.jsonl", step_records(step))
    return run


def write_known_run(run):
    write_manifest(run, SOURCE)
    return write_steps(run)


def ids(rollouts):
    return [rollout["id"] for rollout in rollouts]
