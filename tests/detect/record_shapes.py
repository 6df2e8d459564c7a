"""Ways in which scripts lay out a record. test_scripts.py says what the words mean."""

from detect.runs import (
    PROBLEMS,
    SAMPLES,
    STEPS,
    answers,
    ask,
    each,
    every,
    gold,
    mark,
    marks,
    say,
    stepped,
    user,
)
from support import chat

SHAPES = {
    "samples with a parallel list of reward model scores": (
        {
            "all_outputs_rm.json": each(
                lambda p: {
                    "prompt": ask(p),
                    "all_generated_responses": answers(p),
                    "all_rm_scores": marks(p),
                }
            )
        },
        "samples prompt score",
    ),
    "outputs, the code taken from them, and grades": (
        {
            "output/m/codegeneration_3_0.2_eval_all.json": each(
                lambda p: {
                    "question_title": f"The crate of pears {p}",
                    "question_content": ask(p),
                    "question_id": f"q{p}",
                    "starter_code": "def count(crate): pass",
                    "output_list": answers(p),
                    "code_list": ["x = 1"] * 3,
                    "graded_list": list(map(bool, marks(p))),
                    "pass@1": 0.3 + p / 10,
                }
            )
        },
        "samples prompt score",
    ),
    "keyed by number, with prompts as messages under another key": (
        {
            "predictions/m/pears.json": {
                str(p): {
                    "origin_prompt": [{"role": "HUMAN", "prompt": ask(p)}],
                    "prediction": say(p),
                    "gold": gold(p),
                }
                for p in PROBLEMS
            }
        },
        "prompt",
    ),
    "a request that succeeded is not a correct answer": (
        {
            "predictions/pears.jsonl": each(
                lambda p: {
                    "success": True,
                    "uuid": f"u{p}",
                    "origin_prompt": ask(p),
                    "prediction": say(p),
                    "gold": gold(p),
                }
            )
        },
        "prompt",
    ),
    "one line per step": (
        {
            "rollouts.jsonl": [
                {
                    "step": s,
                    "rollouts": every(
                        lambda p, k, s=s: {
                            "prompt": ask(p),
                            "response": say(p, k, s),
                            "reward": mark(p, k),
                        }
                    ),
                }
                for s in STEPS
            ]
        },
        "samples steps prompt score",
    ),
    "terse names": (
        {
            "pfx_rollouts.jsonl": stepped(
                lambda p, k, s: {
                    "step": s,
                    "uid": f"u{p}",
                    "problem_idx": p,
                    "label": "fixed",
                    "first_answer": str(p),
                    "text": say(p, k, s),
                    "r": mark(p, k),
                    "gold_correct": True,
                    "trunc": False,
                }
            )
        },
        "samples steps score",
    ),
    "a total beside its parts, and a rendered copy": (
        {
            "rollouts.jsonl": [
                {
                    "step": s,
                    "gold": str(p),
                    "format_reward": 1.0,
                    "answer_reward": 0.5,
                    "reward": mark(p),
                    "tokens": 9 + p,
                    "finish_reason": "stop",
                    "response": say(p, 0, s),
                }
                for s in STEPS
                for p in PROBLEMS
            ],
            "rollouts.md": "# Step 10\n" + gold(0) * 9,
        },
        "steps score",
    ),
    "no score": (
        {
            "ppo_rollouts.jsonl": [
                {"step": s, "original_input": ask(p), "response": say(p, 0, s)}
                for s in STEPS
                for p in PROBLEMS
            ]
        },
        "steps prompt",
    ),
    "prompts in a file of their own": (
        {
            "base/problems.jsonl": each(lambda p: {"task_id": f"t{p}", "messages": user(p)}),
            "base/completions.jsonl": each(
                lambda p: {
                    "task_id": f"t{p}",
                    "completions": answers(p),
                    "finish_reasons": ["stop"] * 3,
                }
            ),
        },
        "samples prompt",
    ),
    "a directory per cycle": (
        {
            f"cycle_{s}/completions.jsonl": every(
                lambda p, k, s=s: {
                    "prompt": ask(p),
                    "completion": say(p, k, s),
                    "reward": mark(p, k),
                }
            )
            for s in STEPS
        },
        "samples steps prompt score",
    ),
    "best of n, with a score for each step of each sample": (
        {
            "best_of_n_completions.jsonl": each(
                lambda p: {
                    "problem": ask(p),
                    "solution": gold(p),
                    "answer": str(p),
                    "completions": answers(p),
                    "scores": [[0.9, 0.8, m] for m in marks(p)],
                    "agg_scores": marks(p),
                    "pred": say(p),
                    "completion_tokens": [5, 6, 7],
                }
            )
        },
        "samples prompt score",
    ),
    "an agent's messages beside its raw events and patch": (
        {
            "output.jsonl": each(
                lambda p: {
                    "instance_id": f"i{p}",
                    "resolved": bool(mark(p)),
                    "instruction": ask(p),
                    "git_patch": gold(p),
                    "messages": chat(ask(p), say(p)),
                    "trajectory": [
                        {"source": "agent", "action": "run", "message": "Running it", "args": {}}
                    ]
                    * 5,
                }
            )
        },
        "prompt score",
    ),
    "a table of columns and data": (
        {
            "media/table/game_log.table.json": {
                "columns": ["step", "query", "response", "reward"],
                "data": stepped(lambda p, k, s: [s, ask(p), say(p, k, s), mark(p, k)]),
            }
        },
        "samples steps prompt score",
    ),
    "a data frame saved by column": (
        {
            "results.json": {
                name: {str(p): value(p) for p in PROBLEMS}
                for name, value in {"prompt": ask, "response": say, "score": mark}.items()
            }
        },
        "prompt score",
    ),
    "parallel lists in a file per step": (
        {
            f"gens/generations_{s}.json": {
                "prompts": every(lambda p, k: ask(p)),
                "completions": every(lambda p, k, s=s: say(p, k, s)),
                "rewards": every(mark),
            }
            for s in STEPS
        },
        "samples steps prompt score",
    ),
    "lists of lists in a line per step": (
        {
            "log.jsonl": [
                {
                    "step": s,
                    "prompts": each(ask),
                    "completions": each(lambda p, s=s: answers(p, s)),
                    "rewards": each(marks),
                    "loss": 0.5,
                }
                for s in STEPS
            ]
        },
        "samples steps prompt score",
    ),
    "a batch API's requests and results": (
        {
            "batch_input.jsonl": each(
                lambda p: {"custom_id": f"r{p}", "body": {"messages": user(p)}}
            ),
            "batch_output.jsonl": each(
                lambda p: {
                    "id": f"b{p}",
                    "custom_id": f"r{p}",
                    "response": {
                        "status_code": 200,
                        "body": {
                            "choices": [
                                {"index": 0, "message": {"role": "assistant", "content": say(p)}}
                            ]
                        },
                    },
                }
            ),
        },
        "prompt",
    ),
    "an inference server's outputs": (
        {
            "out.jsonl": each(
                lambda p: {
                    "request_id": str(p),
                    "prompt": ask(p),
                    "outputs": [
                        {"index": k, "text": say(p, k), "cumulative_logprob": -1.5 - k}
                        for k in SAMPLES
                    ],
                }
            )
        },
        "samples prompt",
    ),
    "keyed by the question, then by temperature": (
        {
            "pears_0_-1.json": {
                ask(p): {
                    "problem": ask(p),
                    "solution": gold(p),
                    "responses": {
                        "0.7": [
                            {"content": say(p, k), "correctness": bool(mark(p, k)), "reason": ""}
                            for k in SAMPLES
                        ]
                    },
                }
                for p in PROBLEMS
            }
        },
        "samples prompt score",
    ),
    "keyed by step": (
        {
            "samples.json": {
                str(s): every(
                    lambda p, k, s=s: {
                        "prompt": ask(p),
                        "output": say(p, k, s),
                        "reward": mark(p, k),
                    }
                )
                for s in STEPS
            }
        },
        "samples steps prompt score",
    ),
    "keyed by the prompt": (
        {"generations.json": {ask(p): answers(p) for p in PROBLEMS}},
        "samples prompt",
    ),
    "bare lists of samples": ({"generations.json": each(answers)}, "samples"),
}
