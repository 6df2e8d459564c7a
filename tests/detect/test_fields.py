"""Which fields are taken for the text, score, step and group; and what is not a rollout."""

import gzip
import json

import pytest

from detect.runs import (
    PAIRS,
    PROBLEMS,
    answered,
    answers,
    ask,
    by_source,
    dialogue,
    each,
    every,
    gold,
    groups,
    ignored,
    mark,
    rollouts,
    said,
    say,
    table,
    write_files,
)
from rollout_dashboard.detect.detector import detect
from support import chat, jsonl


@pytest.mark.parametrize(
    ("extra", "scores"),
    [
        (lambda p: {"passed": p > 1}, [0, 0, 1, 1]),
        (lambda p: {"scores": [p + 2]}, [2, 3, 4, 5]),
        (lambda p: {"rating": 7 + p}, [7, 8, 9, 10]),
        (lambda p: {"grade": "CIPN"[p]}, [1, 0, 0.5, 0]),
        (lambda p: {"ref_reward": 5, "reward": -p}, [0, -1, -2, -3]),
        (lambda p: {"metrics": {"seconds": 0.5, "accuracy": p / 4}}, [0, 0.25, 0.5, 0.75]),
        (lambda p: {"format_reward": 0.5, "length_reward": p}, [0.5, 1.5, 2.5, 3.5]),
        (lambda p: {"rewards": {"right": p, "tidy": 1}}, [1, 2, 3, 4]),
        (lambda p: {"helpfulness": [0.5, 0.2, 0.9, 0.1][p]}, [0.5, 0.2, 0.9, 0.1]),
        (lambda p: {"reward": float("nan") if p else 1.0}, [1, None, None, None]),
        (
            lambda p: dict.fromkeys(
                ["response_time", "cost", "advantage", "temperature"], (p * 3 % 4) / 4
            ),
            [None] * 4,
        ),
        (lambda p: {"score": [8, p], "num_correct": p, "max_score": 10}, [None] * 4),
    ],
)
def test_score(run, extra, scores):
    write_files(run, {"out.jsonl": each(lambda p: answered(p, **extra(p)))})
    assert [rollout.score for rollout in rollouts(run)] == scores


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (["iteration_000003/out.jsonl"], {3}),
        (["epoch_1/step_50.jsonl", "epoch_2/step_100.jsonl"], {50, 100}),
        (["out_250.jsonl", "out_500.jsonl"], {250, 500}),
        (["out-00000-of-00002.jsonl", "out-00001-of-00002.jsonl"], {None}),
        (["len_1000_depth_0.jsonl"], {None}),
    ],
)
def test_files_merge_and_give_the_step(run, names, steps):
    write_files(run, dict.fromkeys(names, each(lambda p: answered(p, idx=p, steps=p + 2))))
    [found] = by_source(run).values()
    assert len(found) == 4 * len(names)
    assert {rollout.step for rollout in found} == steps


@pytest.mark.parametrize(
    "names",
    [
        ["out_gpt-4.jsonl", "out_gpt-5.jsonl"],
        ["out_seed_1.jsonl", "out_seed_2.jsonl"],
        ["run_1/out.jsonl", "run_2/out.jsonl"],
        ["lr3e-5_epoch1/out.jsonl", "lr3e-5_epoch2/out.jsonl"],
        ["step_1.jsonl", "step_1_eval.jsonl"],
        ["out[a].jsonl", "outa.jsonl"],
    ],
)
def test_runs_models_and_splits_stay_apart(run, names):
    write_files(run, {name: each(lambda p, k=k: answered(p, k)) for k, name in enumerate(names)})
    assert [len(found) for found in by_source(run).values()] == [4, 4]


def test_two_models_in_one_record_are_two_sources_with_their_own_scores(run):
    both = each(
        lambda p: {
            "prompt": ask(p),
            "base_response": say(p),
            "tuned_response": say(p, 1),
            "base_score": 0,
            "tuned_score": 1,
        }
    )
    sources = by_source(write_files(run, {"compare.jsonl": both}))
    assert {name: (said(found[2]), found[2].score) for name, found in sources.items()} == {
        "compare/base": (say(2), 0),
        "compare/tuned": (say(2, 1), 1),
    }


def test_responses_keyed_by_model_are_a_source_each(run):
    both = each(
        lambda p: {
            "responses": {"small": say(p), "big": say(p, 1)},
            "scores": {"small": 0, "big": 1},
        }
    )
    sources = by_source(write_files(run, {"compare.jsonl": both}))
    assert {name: found[0].score for name, found in sources.items()} == {
        "compare/small": 0,
        "compare/big": 1,
    }


def test_a_document_keyed_by_split_is_a_source_for_each(run):
    write_files(run, {"out.json": {"train": each(answered), "test": each(answered)[:2]}})
    assert {name: len(found) for name, found in by_source(run).items()} == {
        "out/train": 4,
        "out/test": 2,
    }


def test_a_task_id_groups_trials_whose_prompts_differ(run):
    trials = every(
        lambda p, k: {"task_id": p, "trial": k, "traj": chat(ask(p) + "!" * k, say(p, k))}
    )
    assert len(groups(by_source(write_files(run, {"out.json": trials})))) == 4


def test_equal_prompts_outrank_a_category(run):
    write_files(run, {"out.jsonl": every(lambda p, k: answered(p, k, task="ab"[p % 2]))})
    assert len(groups(by_source(run))) == 4


def test_a_category_is_a_group_but_not_a_task(run):
    write_files(run, {"out.jsonl": each(lambda p: answered(p, split="ab"[p % 2]))})
    assert [rollout.group for rollout in rollouts(run)] == list("abab")
    assert len({rollout.task for rollout in rollouts(run)}) == 4


@pytest.mark.parametrize(
    ("record", "roles"),
    [
        (
            lambda p: {"query": "Go.", "actions": ["a", "b"], "observations": ["c", "d"]},
            "user assistant tool assistant tool",
        ),
        (
            lambda p: {
                "goal": "Go and count them.",
                "steps": [{"observation": "a", "action": "b"}] * 2,
            },
            "user user assistant user assistant",
        ),
        (
            lambda p: {"turns": [{"user": ask(p), "assistant": say(p)}] * 2},
            "user assistant user assistant",
        ),
        (
            lambda p: {"log": f"Turn 1 - User: {ask(p)}\nTurn 2 - Assistant: {say(p)}"},
            "user assistant",
        ),
        (
            lambda p: {
                "messages": [*chat("Example", "Shot"), {"role": "user", "content": ask(p)}],
                "output": say(p),
            },
            "user assistant user assistant",
        ),
        (
            lambda p: {
                "query": "Go.",
                "trace": [{"action": "a", "observation": "b"}] * 2,
                "response": say(p),
            },
            "user assistant tool assistant tool assistant",
        ),
        (
            lambda p: {
                "debate": [{"speaker": "Pro", "text": say(p)}, {"speaker": "Con", "text": "No."}]
            },
            "assistant assistant",
        ),
    ],
)
def test_turns_make_one_rollout(run, record, roles):
    found = rollouts(write_files(run, {"out.jsonl": each(record)}))
    assert [" ".join(role for role, _ in dialogue(rollout)) for rollout in found] == [roles] * 4


def test_a_failed_sample_does_not_hide_its_siblings(run):
    samples = [{"error": "timeout"}, {"response": say(0)}]
    failed, fine = rollouts(
        write_files(run, {"out.jsonl": [{"prompt": ask(0), "samples": samples}]})
    )
    assert (said(failed), said(fine)) == ("", say(0))
    assert "timeout" in str(failed.meta)


def test_looks_past_the_first_records(run):
    early = [{"prompt": ask(p), "response": ""} for p in range(3000)]
    write_files(run, {"out.jsonl": early + each(lambda p: answered(p, reward=1))})
    assert [rollout.score for rollout in rollouts(run)] == [None] * 3000 + [1] * 4


def test_finds_the_records_of_a_document_too_long_to_load(run):
    results = [answered(p) | {"notes": "x" * 3000} for p in range(1000)]
    write_files(run, {"out.json": {"step": 4, "report": {"results": results}}})
    assert detect(run).manifest["rollout_sources"][0]["records"] == "report.results[]"
    assert [rollout.step for rollout in rollouts(run)] == [4] * 1000


def test_a_graded_copy_replaces_its_original(run):
    plain = each(lambda p: {"task_id": p, "completion": say(p)})
    write_files(run, {"s.jsonl": plain, "s_results.jsonl": [r | {"passed": True} for r in plain]})
    assert [rollout.score for rollout in rollouts(run)] == [1] * 4
    assert ignored(run) == {"s.jsonl": "repeats the rollouts of s_results.jsonl"}


@pytest.mark.parametrize(
    "files",
    [
        {"data/train.jsonl": each(lambda p: {"question": ask(p) * 9, "answer": gold(p) * 9})},
        {"prompts.jsonl": each(lambda p: {"id": p, "prompt": ask(p) * 9})},
        {"question.jsonl": each(lambda p: {"question_id": p, "turns": answers(p)})},
        {"asked.jsonl": each(lambda p: {"messages": [{"role": "user", "content": ask(p)}]})},
        {"tokenizer.json": {"added_tokens": each(lambda p: {"id": p, "content": say(p)})}},
        {"summary.json": {"system_prompt": gold(0) * 9, "accuracy": 0.5, "output": "runs/a"}},
        {"log.jsonl": each(lambda p: {"level": "INFO", "step": p, "message": gold(p) * 9})},
        {"rollouts/step_1.jsonl": each(lambda p: {"reward": mark(p), "response_length": p})},
    ],
)
def test_not_rollouts(run, files):
    assert rollouts(write_files(run, files)) == []


ROWS = [{"Prompt": ask(p), "RESPONSE": say(p, k) + "\u2028é", "Reward": k / 2} for p, k in PAIRS]
SAVED = {
    "mark and CRLF.jsonl": ("\ufeff" + jsonl(ROWS).replace("\n", "\r\n\r\n")).encode(),
    "utf-16.jsonl": jsonl(ROWS).encode("utf-16"),
    "lines.json": jsonl(ROWS),
    "lines.txt": jsonl(ROWS),
    "no extension": jsonl(ROWS),
    "indented.jsonl": "".join(json.dumps(row, indent=2) for row in ROWS),
    "header.jsonl": jsonl([{"model": "m", "seed": 1}, *ROWS]),
    "packed.jsonl.gz": gzip.compress(jsonl(ROWS).encode()),
    "résultats [1]/tabs.tsv": table(ROWS, delimiter="\t"),
    "european.csv": "Run 1\n\n"
    + table([r | {"Reward": str(r["Reward"]).replace(".", ",")} for r in ROWS], delimiter=";"),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_was_saved(run, name):
    found = rollouts(write_files(run, {name: SAVED[name]}))
    assert [(said(r), r.score) for r in found] == [(r["RESPONSE"], r["Reward"]) for r in ROWS]
    assert len({rollout.group for rollout in found}) == len(PROBLEMS)


def test_a_requests_status_is_not_a_score(run):
    rows = each(lambda p: answered(p, status="success"))
    write_files(run, {"out.jsonl": [*rows, answered(4, response="", status="failed")]})
    assert {rollout.score for rollout in rollouts(run)} == {None}


def test_an_answer_that_was_parsed_is_shown_as_json(run):
    parsed = each(lambda p: {"fruit": f"pear{p}", "left": p})
    write_files(run, {"out.jsonl": each(lambda p: answered(p, response=parsed[p]))})
    assert [json.loads(said(rollout)) for rollout in rollouts(run)] == parsed


def test_the_only_prose_before_an_answer_is_its_prompt(run):
    write_files(run, {"out.csv": each(lambda p: {"headline": gold(p), "response": say(p)})})
    assert dialogue(rollouts(run)[0]) == [("user", gold(0)), ("assistant", say(0))]


def test_a_customer_answers_the_agent(run):
    turns = each(lambda p: {"agent_response": say(p), "customer_message": gold(p)})
    write_files(run, {"out.jsonl": each(lambda p: {"steps": turns, "reward": mark(p)})})
    assert [text for _, text in dialogue(rollouts(run)[0])[:3]] == [say(0), gold(0), say(1)]


def test_runs_that_differ_by_their_time_stay_apart(run):
    names = [f"step{s}_2025010{day}_101010.jsonl" for s in (1, 2) for day in (1, 2)]
    files = {name: each(lambda p, n=n: answered(p, n)) for n, name in enumerate(names)}
    assert [len(found) for found in by_source(write_files(run, files)).values()] == [8, 8]


def test_columns_named_for_models_are_a_source_each(run):
    rows = each(lambda p: {"prompt": ask(p), "base": say(p), "tuned": say(p, 1)})
    sources = by_source(write_files(run, {"generations.jsonl": rows}))
    assert {name: said(found[0]) for name, found in sources.items()} == {
        "base": say(0),
        "tuned": say(0, 1),
    }


def test_the_arms_of_a_comparison_are_a_source_each(run):
    write_files(
        run,
        {"ab.json": {"results_a": each(answered), "results_b": each(lambda p: answered(p, 1))[:3]}},
    )
    assert [len(found) for found in by_source(run).values()] == [4, 3]


@pytest.mark.parametrize("folder", ["out", "retrieval", "latest", "eval_study"])
def test_training_rollouts_are_listed_before_held_out_ones(run, folder):
    names = f"{folder}/eval.jsonl", f"{folder}/train.jsonl"
    write_files(run, {name: each(lambda p, name=name: answered(p, name)) for name in names})
    sources = detect(run).manifest["rollout_sources"]
    assert [source["file"] for source in sources] == [names[1], names[0]]


@pytest.mark.parametrize(
    "records",
    [
        [{"type": ["header"]}, *each(lambda p: answered(p, type="sample"))],
        each(lambda p: answered(p, settings={"size": p} if p else 3)),
        each(lambda p: answered(p, reward={"right": p, "tidy": 1} if p else 0.0)),
    ],
    ids=["kind", "aside", "score"],
)
def test_a_first_record_of_another_type_hides_nothing(run, records):
    write_files(run, {"out.jsonl": records})
    assert list(map(said, rollouts(run))) == each(say)
