"""Records in which a name misleads or says nothing. test_scripts.py says what the words mean."""

import json

from detect.runs import PROBLEMS, SAMPLES, STEPS, answers, ask, each, every, gold, mark, say


def answered(p, **more):
    return {"question": ask(p), "model_answer": say(p), **more}


def step_of(s):
    return every(lambda p, k: {"prompt": ask(p), "response": say(p, k, s), "reward": mark(p, k)})


def server_reply(p):
    message = {"role": "assistant", "content": say(p)}
    return json.dumps({"id": p, "object": "chat.completion", "choices": [{"message": message}]})


SHAPES = {
    "tuples that end in a reward": (
        {"results.json": each(lambda p: [ask(p), say(p), mark(p)])},
        "prompt score",
    ),
    "tuples that end in a reward's parts": (
        {"results.json": each(lambda p: [ask(p), say(p), {"tidy_reward": 1, "reward": mark(p)}])},
        "prompt score",
    ),
    "a logged table with its step in its name": (
        {
            f"media/table/samples_{s}_{digest * 5}.table.json": {
                "columns": ["prompt", "response", "reward"],
                "data": [list(row.values()) for row in step_of(s)],
            }
            for s, digest in zip(STEPS, ("3fa9", "b8e1"), strict=True)
        },
        "samples steps prompt score",
    ),
    "a file per step and process": (
        {f"rollouts_step{s}_pid{410 + k}.json": step_of(s)[k::3] for s in STEPS for k in SAMPLES},
        "samples steps prompt score",
    ),
    "a file per step with the time in its name": (
        {f"rollouts_step{s}_20250101_10{s}00.jsonl": step_of(s) for s in STEPS},
        "samples steps prompt score",
    ),
    "rewarded batches": (
        {"log.jsonl": [{"batch": s, "samples": step_of(s)} for s in STEPS]},
        "samples steps prompt score",
    ),
    "bare text in a file per step": (
        {
            f"samples_step{s}.jsonl": every(lambda p, k, s=s: {"item_id": p, "text": say(p, k, s)})
            for s in STEPS
        },
        "samples steps",
    ),
    "the file's accuracy": (
        {"results.json": {"accuracy": 0.5, "items": each(answered)}},
        "prompt",
    ),
    "the name of the model that answered": (
        {"results.csv": each(lambda p: answered(p, answer_model="m"))},
        "prompt",
    ),
    "a part of the answer": (
        {"results.json": each(lambda p: answered(p, llm_answer=say(p)[:-9]))},
        "prompt",
    ),
    "someone else's reasoning": (
        {"results.json": each(lambda p: answered(p, user_reasoning=gold(p)))},
        "prompt",
    ),
    "a server's reply stored as text": (
        {"results.jsonl": each(lambda p: {"prompt": ask(p), "raw_output": server_reply(p)})},
        "prompt",
    ),
    "a test's result": (
        {"results.jsonl": each(lambda p: answered(p, test_result=bool(mark(p))))},
        "prompt score",
    ),
    "an exact-match label": (
        {"results.csv": each(lambda p: answered(p, EM_label=int(mark(p)), cache_hit=True))},
        "prompt score",
    ),
    "the target's prompt beside a longer fragment": (
        {
            "results.jsonl": each(
                lambda p: {
                    "stored_notes_prompt": gold(p),
                    "target_prompt": ask(p),
                    "target_response": say(p),
                }
            )
        },
        "prompt",
    ),
    "a question under any name": (
        {"results.jsonl": each(lambda p: {"reply": say(p), "riddle": ask(p), "note": gold(p)})},
        "prompt",
    ),
    "an answer under any name": (
        {"out.jsonl": each(lambda p: {"question": ask(p), "cypher": say(p)})},
        "prompt",
    ),
    "a prompt's hash, and the code taken from the answer": (
        {
            "out.jsonl": each(
                lambda p: {"prompt_sha256": "0" * 64, "reply": say(p), "java_source": gold(p)}
            )
        },
        "",
    ),
    "the dataset's response beside the model's": (
        {
            "out.jsonl": each(
                lambda p: {"prompt": ask(p), "response": gold(p), "model_response": say(p)}
            )
        },
        "prompt",
    ),
    "a remark in a heading": (
        {"out.csv": each(lambda p: {"reply": say(p), "input (first 9 tokens)": ask(p)})},
        "prompt",
    ),
    "a folder per group, with no prompt": (
        {f"group-{p}/reward.json": {"completions": answers(p)} for p in PROBLEMS},
        "samples",
    ),
    "rounds of tries at an image": (
        {"out.jsonl": every(lambda p, k: {"round": k, "image": f"{p}.png", "reply": say(p, k)})},
        "samples",
    ),
}
