"""Write Harbor trials, call logs and converted datasets as their producers do."""

import json

from support import chat, write, write_json, write_jsonl

EDITING = ("bash", "edit")


def said(role, content):
    return {"role": role, "content": content}


def calling(identifier, text="", name="bash", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {**said("assistant", text), "tool_calls": [{"id": identifier, "function": function}]}


def answering(identifier, text):
    return {**said("tool", text), "tool_call_id": identifier}


def call(history, reply, tools=EDITING):
    """One line of a call log. Without a reply, the call failed."""
    request = {"messages": history, "tools": [{"function": {"name": name}} for name in tools]}
    if reply is None:
        failure = {"error_type": "RateLimitError", "status_code": 429, "message": "slow down"}
        return {"success": False, "request_body": request, "failure": failure}
    return {"request_body": request, "response_body": {"choices": [{"message": reply}]}}


def calls(messages, tools=EDITING):
    turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    return [call(messages[:n], messages[n], tools) for n in turns]


def atif(*steps, **rest):
    numbered = [{"step_id": n, **step} for n, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "scout"}, "steps": numbered, **rest}


def step(source, message, **rest):
    return {"source": source, "message": message, **rest}


def trial(job, task, reward=None, *, error=None, model="small", agent="scout", log=None, **rest):
    """A finished trial, unless it has neither a reward nor an error."""
    attempt = len(list(job.glob(f"{task[:32]}__*")))
    folder = job / f"{task[:32]}__try{attempt:04}"
    config = {"task": {"path": f"/elsewhere/tasks/pool/{task}", "source": "pool"}}
    config["agent"] = {"name": agent, "model_name": f"vendor/{model}", **rest.pop("settings", {})}
    write_json(folder / "config.json", config)
    lines = calls(chat(f"Solve {task}.", f"Done with {task}.")) if log is None else log
    if lines:
        write_jsonl(folder / "agent" / "litellm-trajectory.jsonl", lines)
    if reward is not None or error:
        exception = {"exception_type": error, "exception_message": "it broke"}
        result = {
            "task_name": task,
            "config": config,
            "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
            "exception_info": error and {**exception, "exception_traceback": "in step_one"},
        }
        write_json(folder / "result.json", result | rest)
    return folder


def stage(artifacts, task, difficulty="easy", language="go"):
    settings = f'[metadata]\ndifficulty = "{difficulty}"\ntags = ["{language}", "web"]\n'
    write(artifacts / "tasks" / "pool" / task / "task.toml", settings)


def record(task, score=None, **rest):
    scores = None if score is None else {"composite_score": score, "sub_score": score}
    return {
        "messages": chat("Solve it.", f"Learned {task}."),
        "_instance_id": task,
        "_score": scores,
        **rest,
    }
