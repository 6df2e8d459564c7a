"""Ways in which scripts spread rollouts over files. test_scripts.py says what the words mean."""

from detect.runs import (
    PROBLEMS,
    SAMPLES,
    STEPS,
    answers,
    ask,
    each,
    gold,
    mark,
    marks,
    say,
    stepped,
)
from support import chat

SHAPES = {
    "a spreadsheet's headings": (
        {
            "eval.csv": each(
                lambda p: {
                    "": p,
                    "Question": ask(p),
                    "Ground Truth": gold(p),
                    "Model Answer": say(p),
                    "Is Correct": str(bool(mark(p))).upper(),
                    "Time (s)": 0.1 + p / 7,
                }
            )
        },
        "prompt score",
    ),
    "lists inside CSV cells": (
        {
            "samples.csv": each(
                lambda p: {"prompt": ask(p), "responses": answers(p), "rewards": marks(p)}
            )
        },
        "samples prompt score",
    ),
    "a folder per episode": (
        {
            f"runs/{name}/trajectory.json": {
                "messages": chat(ask(p), say(p)),
                "success": bool(mark(p)),
            }
            for p, name in enumerate(["fig", "plum", "lime", "date"])
        },
        "prompt score",
    ),
    "a folder per episode, with the result apart": (
        {
            f"runs/{name}/{file}": value
            for p, name in enumerate(["fig", "plum", "lime", "date"])
            for file, value in {
                "messages.json": chat(ask(p), say(p)),
                "result.json": {"reward": mark(p), "seconds": 3},
            }.items()
        },
        "prompt score",
    ),
    "a file per problem": (
        {
            f"problem_{p}.json": {
                "question": ask(p),
                "gt_answer": gold(p),
                "samples": answers(p),
                "is_corrects": list(map(bool, marks(p))),
            }
            for p in PROBLEMS
        },
        "samples prompt score",
    ),
    "a file of messages per episode": (
        {f"transcripts/{p}f3a9c1d.jsonl": chat(ask(p), say(p)) for p in PROBLEMS},
        "prompt",
    ),
    "a row per turn": (
        {
            "episodes.csv": [
                row
                for p in PROBLEMS
                for row in (
                    {"episode": p, "step": 0, "observation": ask(p), "action": say(p), "reward": 0},
                    {
                        "episode": p,
                        "step": 1,
                        "observation": "And then?",
                        "action": "",
                        "reward": mark(p),
                    },
                )
            ]
        },
        "prompt score",
    ),
    "settings, metrics and samples in one log": (
        {
            "log.jsonl": [
                {"type": "config", "lr": 0.1},
                *({"type": "metrics", "step": s, "loss": 1 / s} for s in STEPS),
                *stepped(
                    lambda p, k, s: {
                        "type": "sample",
                        "step": s,
                        "prompt": ask(p),
                        "text": say(p, k, s),
                        "reward": mark(p, k),
                    }
                ),
            ]
        },
        "samples steps prompt score",
    ),
    "scores in a file of their own": (
        {
            "answers.jsonl": each(lambda p: {"id": p, "question": ask(p), "response": say(p)}),
            "scores.jsonl": each(lambda p: {"id": p, "score": mark(p)}),
        },
        "prompt score",
    ),
    "a judge's comment is longer than the answer": (
        {
            "judged.jsonl": each(
                lambda p: {
                    "instruction": ask(p),
                    "output": say(p),
                    "judge": {"prompt": gold(p), "response": gold(p) * 2, "score": mark(p)},
                }
            )
        },
        "prompt score",
    ),
    "the dataset's output beside the model's": (
        {
            "test_pred.json": each(
                lambda p: {"instruction": ask(p), "input": "", "output": gold(p), "pred": say(p)}
            )
        },
        "prompt",
    ),
    "shards of each step": (
        {
            f"rollouts/step_{s}_rank_{k}.jsonl": each(
                lambda p, k=k, s=s: {
                    "prompt": ask(p),
                    "response": say(p, k, s),
                    "rewards": {"total": mark(p, k), "format": 1},
                }
            )
            for s in STEPS
            for k in SAMPLES
        },
        "samples steps prompt score",
    ),
    "a text file per step": (
        {f"samples/step_{s}_sample_{p}.txt": say(p, 0, s) for s in STEPS for p in PROBLEMS},
        "steps",
    ),
    "YAML per problem": (
        {
            f"samples/{p}.yaml": f"question: {ask(p)}\nsamples:\n"
            + "".join(f"- {text}\n" for text in answers(p))
            for p in PROBLEMS
        },
        "samples prompt",
    ),
    "answers beside a dataset that has its own": (
        {
            "prompts.jsonl": each(lambda p: {"id": p, "messages": chat(ask(p), gold(p))}),
            "generations.jsonl": each(lambda p: {"id": p, "text": say(p)}),
        },
        "prompt",
    ),
    "a generation beside the dataset's messages": (
        {"eval.jsonl": each(lambda p: {"messages": chat(ask(p), gold(p)), "generated": say(p)})},
        "prompt",
    ),
    "the raw text beside what was parsed from it": (
        {
            "out.jsonl": each(
                lambda p: {
                    "question": ask(p),
                    "pred": f"SELECT {p}",
                    "raw": say(p),
                    "answer_index": p,
                }
            )
        },
        "prompt",
    ),
    "texts keyed by id": (
        {"predictions.json": {f"{p * 7919:x}e{p}": say(p) for p in PROBLEMS}},
        "",
    ),
}
