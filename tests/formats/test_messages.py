"""Every dialect and template gives the same messages; trees, logs and pairs keep their shape."""

import json

import pytest

from detect.framework_runs import harness, trace
from detect.runs import dialogue, rollouts, write_files
from support import chat

CALL = {"name": "count", "arguments": {"crate": 2}}
ARGUMENTS = json.dumps(CALL["arguments"])
ASK, DONE = {"role": "user", "content": "Ask"}, {"role": "assistant", "content": "Done"}
RESULT = {"role": "tool", "content": "Seven"}
INLINE = f"<tool_call>{json.dumps(CALL)}</tool_call>"
RESPONSE = "<tool_response>Seven</tool_response>"


def llama(*turns):
    return "".join(f"<|start_header_id|>{r}<|end_header_id|>\n\n{t}<|eot_id|>" for r, t in turns)


DIALECTS = {
    "OpenAI": [
        ASK,
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "Hm",
            "tool_calls": [{"function": {"name": "count", "arguments": ARGUMENTS}}],
        },
        RESULT,
        DONE,
    ],
    "Responses": [
        ASK,
        {"type": "reasoning", "summary": [{"text": "Hm"}]},
        {"type": "function_call", "name": "count", "arguments": ARGUMENTS},
        {"type": "function_call_output", "output": "Seven"},
        DONE,
    ],
    "Anthropic": [
        ASK,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm"},
                {"type": "tool_use", "name": "count", "input": {"crate": 2}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": "Seven"}]},
        DONE,
    ],
    "Inspect": [
        ASK,
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "reasoning": "Hm"}],
            "tool_calls": [{"function": "count", "arguments": {"crate": 2}}],
        },
        RESULT,
        DONE,
    ],
    "Gemini": [
        {"role": "user", "parts": [{"text": "Ask"}]},
        {
            "role": "model",
            "parts": [
                {"text": "Hm", "thought": True},
                {"functionCall": {"name": "count", "args": {"crate": 2}}},
            ],
        },
        {"role": "user", "parts": [{"functionResponse": {"response": "Seven"}}]},
        {"role": "model", "parts": [{"text": "Done"}]},
    ],
    "OpenHands": [
        {"source": "user", "action": "message", "message": "Ask"},
        {"source": "agent", "action": "count", "message": "Counting", "args": {"crate": 2}},
        {"source": "agent", "observation": "count", "message": "Counted", "content": "Seven"},
        {"source": "agent", "action": "message", "message": "Done"},
    ],
    "ShareGPT": [
        {"from": "human", "value": "Ask"},
        {"from": "function_call", "value": json.dumps(CALL)},
        {"from": "observation", "value": "Seven"},
        {"from": "gpt", "value": "Done"},
    ],
    "ChatML": "".join(
        f"<|im_start|>{role}\n{text}<|im_end|>\n"
        for role, text in [
            ("user", "Ask"),
            ("assistant", INLINE),
            ("user", RESPONSE),
            ("assistant", "Done"),
        ]
    ),
    "stripped": f"user\nAsk\nassistant\n{INLINE}\nuser\n{RESPONSE}\nassistant\nDone",
    "Llama": llama(
        ("user", "Ask"),
        ("assistant", json.dumps({"name": "count", "parameters": {"crate": 2}})),
        ("ipython", "Seven"),
        ("assistant", "Done"),
    ),
    "Harmony": (
        "<|start|>user<|message|>Ask<|end|>"
        "<|start|>assistant<|channel|>analysis<|message|>Hm<|end|>"
        f"<|start|>assistant<|channel|>commentary to=functions.count<|message|>{ARGUMENTS}<|call|>"
        "<|start|>functions.count<|message|>Seven<|end|>"
        "<|start|>assistant<|channel|>final<|message|>Done<|return|>"
    ),
}
DIALECTS["stored as Python text"] = repr(DIALECTS["OpenAI"])


def only(run, record):
    [rollout] = rollouts(write_files(run, {"out.jsonl": [record]}))
    return rollout


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialect(run, dialect):
    ask, call, result, done = only(run, {"log": DIALECTS[dialect]}).messages
    assert (ask, done) == (ASK, DONE)
    assert [{key: made[key] for key in CALL} for made in call["tool_calls"]] == [CALL]
    assert call.get("reasoning") == ("Hm" if "Hm" in str(DIALECTS[dialect]) else None)
    assert result["role"] == "tool" and "Seven" in result["content"]


def test_a_completion_that_imitates_the_user_is_still_the_models(run):
    rollout = only(run, {"prompt": "Ask", "completion": "<think>a</think> b\nUser: c"})
    assert dialogue(rollout) == [("user", "Ask"), ("assistant", "<think>a</think> b\nUser: c")]


def test_a_pair_shows_its_shared_opening_once(run):
    opening = "\n\nHuman: Ask\n\nAssistant: "
    rollout = only(run, {"chosen": opening + "Yes", "rejected": opening + "No"})
    assert [(m["content"], m.get("variant")) for m in rollout.messages] == [
        ("Ask", None),
        ("Yes", "chosen"),
        ("No", "rejected"),
    ]


def test_a_trace_keeps_its_branches_and_averages_its_agents(run):
    nodes = [
        {"message": ASK},
        {"parent": 0, "message": {"role": "assistant", "content": "Draft"}},
        {"parent": 0, "message": DONE},
    ]
    first = {
        "nodes": nodes,
        "rewards": {"a": 1, "b": 0.5},
        "calls": [{"node": 1, "finish_reason": "length"}],
    }
    helper = trace(0) | {
        "agent": {"name": "helper"},
        "errors": [{"type": "Timeout", "message": "slow"}],
    }
    rollout = only(run, {"ok": False, "traces": [first, helper]})
    assert [m.get("thread") for m in rollout.messages] == [
        None,
        "branch 1",
        None,
        "helper",
        "helper",
    ]
    assert rollout.messages[1]["truncated"]
    assert (rollout.score, rollout.meta["error"]) == (0.75, "Timeout: slow")


def test_an_inspect_sample_resolves_attachments_and_takes_the_first_scorer(run):
    image = {"role": "user", "content": [{"type": "image", "image": "attachment://h"}]}
    scores = {"first": {"value": "P"}, "second": {"value": {"x": 1}}}
    sample = {
        "id": 1,
        "epoch": 1,
        "messages": [image, DONE],
        "attachments": {"h": "data:image/png;base64,AA"},
        "scores": scores,
    }
    [rollout] = rollouts(
        write_files(run, {"log.json": {"eval": {}, "plan": {}, "samples": [sample]}})
    )
    assert rollout.messages[0]["images"] == ["data:image/png;base64,AA"]
    assert (rollout.score, rollout.meta["rewards"]) == (0.5, {"first": 0.5, "second/x": 1})


def test_a_multiple_choice_answer_is_marked_as_not_generated(run):
    arguments = {f"gen_args_{n}": {"arg_0": "Ask", "arg_1": text} for n, text in enumerate("AB")}
    rated = {"arguments": arguments, "resps": [[["-2.5", "False"]], [["-0.5", "True"]]]}
    rollout = only(run, harness(0, "none", 1.0) | rated)
    assert dialogue(rollout) == [("user", "Ask"), ("assistant", "B")]
    assert "Not generated" in rollout.messages[1]["guessed"]


def test_interleaved_events_are_sorted_out_and_an_unfinished_rollout_is_kept(run):
    events = [
        {"type": "run_start", "reward": 9},
        *(
            {"type": "rollout_start", "rollout_id": n, "step": 3, "task": "t", "prompt": "Ask"}
            for n in "ab"
        ),
        *({"type": "assistant_turn", "rollout_id": n, "content": n} for n in "ba"),
        {"type": "rollout_end", "rollout_id": "a", "reward": 0.5},
    ]
    a, b = rollouts(write_files(run, {"events.jsonl": events}))
    assert (a.messages, a.score, a.step, a.group) == (chat("Ask", "a"), 0.5, 3, "t")
    assert (b.messages, b.score, b.meta["unfinished"]) == (chat("Ask", "b"), None, True)
