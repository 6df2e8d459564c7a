"""Content outranks names; sources compete; and a doubtful reading says so."""

import json

import pytest

from detect.runs import (
    PAIRS,
    PROBLEMS,
    SAMPLES,
    answered,
    ask,
    asked,
    by_source,
    each,
    every,
    gold,
    groups,
    ignored,
    mark,
    read,
    rollouts,
    said,
    say,
    stepped,
    write_files,
)
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.renderer.dashboard_lib.manifest import DOUBTFUL
from support import chat, dash, export, write_manifest


def source_of(run, files):
    [source] = detect(write_files(run, files)).manifest["rollout_sources"]
    return source


def test_what_siblings_share_is_not_the_models_text_whatever_its_name(run):
    rows = every(lambda p, k: {"instruction": ask(p), "output": gold(p), "answer": say(p, k)})
    assert list(map(said, rollouts(write_files(run, {"out.jsonl": rows})))) == every(say)


@pytest.mark.parametrize(
    ("extra", "scores"),
    [
        (lambda p: {"reward": f"tensor({p}., device='cuda:0')"}, [0, 1, 2, 3]),
        (lambda p: {"reward": f"np.float64(0.{p})"}, [0, 0.1, 0.2, 0.3]),
        (lambda p: {"shaped_reward": p / 2, "raw_reward": p, "scaled_reward": 9}, [0, 1, 2, 3]),
        (lambda p: {"a_reward": 1, "b_reward": p or float("nan")}, [None, 2, 3, 4]),
        (lambda p: {"reward": {"a": 1, "b": p or None}}, [1, 2, 3, 4]),
        (lambda p: {"train/reward": p, "train/loss": 0.5}, [0, 1, 2, 3]),
    ],
)
def test_score(run, extra, scores):
    write_files(run, {"out.jsonl": each(lambda p: answered(p, **extra(p)))})
    assert [rollout.score for rollout in rollouts(run)] == scores


def test_a_totals_parts_are_its_rewards_and_stay_in_the_metadata(run):
    rows = each(lambda p: answered(p, format_reward=1, answer_reward=p, reward=p + 1))
    last = rollouts(write_files(run, {"out.jsonl": rows}))[-1]
    assert (last.score, last.meta["answer_reward"]) == (4, 3)
    assert last.meta["rewards"] == {"format_reward": 1, "answer_reward": 3}


def test_numbered_columns_are_siblings(run):
    def row(p):
        texts = {f"completion_{k}": say(p, k) for k in SAMPLES}
        return {"prompt": ask(p)} | texts | {f"reward_{k}": mark(p, k) for k in SAMPLES}

    sources = by_source(write_files(run, {"out.csv": each(row)}))
    [found] = sources.values()
    assert [(said(r), r.score) for r in found] == [(say(p, k), mark(p, k)) for p, k in PAIRS]
    assert len(groups(sources)) == len(PROBLEMS) and "Crate" not in str(found[0].meta)


@pytest.mark.parametrize("space", [" ", "Ġ", "▁"])
def test_token_strings_are_one_text_that_can_be_searched(run, space):
    rows = each(lambda p: answered(p, response=say(p).replace(" ", "|" + space).split("|")))
    assert list(map(said, rollouts(write_files(run, {"out.jsonl": rows})))) == each(say)
    assert len(export(run, "-q", '"Crate 2 has some"')) == 1


def test_left_padding_does_not_tell_equal_prompts_apart(run):
    rows = every(lambda p, k: answered(p, k, prompt="<pad>" * k + ask(p)))
    assert len(groups(by_source(write_files(run, {"out.jsonl": rows})))) == len(PROBLEMS)


def test_a_field_that_is_renamed_half_way_is_read_under_both_names(run):
    late = [{"question": ask(p), "response": say(p, 1), "score": 1} for p in PROBLEMS]
    found = rollouts(write_files(run, {"out.jsonl": each(lambda p: answered(p, reward=0)) + late}))
    assert [(asked(r), r.score) for r in found] == [(ask(p), s) for s in (0, 1) for p in PROBLEMS]


def test_a_record_without_an_answer_is_an_empty_rollout(run):
    rows = [*every(answered), {"prompt": ask(9)}]
    assert list(map(said, rollouts(write_files(run, {"out.jsonl": rows})))) == [*every(say), ""]


def test_ids_that_repeat_after_a_resume_are_not_the_group(run):
    rows = stepped(lambda p, k, s: answered(p, k, step=s, id=f"{s}-{p}-{k}"))
    fields = source_of(run, {"out.jsonl": rows + rows})["fields"]
    assert fields["group_by_prompt"] and fields["id"] == "id" and "group" not in fields


def test_each_line_is_a_group_although_its_prompt_recurs(run):
    line = {"dialogues": [chat(ask(0), say(0, k)) for k in SAMPLES], "rewards": [0, 1, 0]}
    assert len(groups(by_source(write_files(run, {"out.jsonl": [line] * 4})))) == 4


def test_an_object_keyed_by_short_prompts(run):
    prompts = ["Once upon a time", "The best thing is", "Hello! How are you"]
    rows = [{"step": s, "samples": {p: f"{p} {say(s)}" for p in prompts}} for s in (1, 2)]
    found = rollouts(write_files(run, {"samples.jsonl": rows}))
    assert [(asked(r), r.step) for r in found] == [(p, s) for s in (1, 2) for p in prompts]


SCORED = every(lambda p, k: answered(p, k, reward=mark(p, k)))
MORE = [answered(p, 7, reward=0) for p in range(2000)]


@pytest.mark.parametrize(
    ("side_files", "reason"),
    [
        ({"report.json": {"n": 12, "best": SCORED[3:7]}}, "repeats the rollouts of samples.jsonl"),
        ({"worst.json": {"cases": MORE[900:905]}}, "repeats the rollouts of samples.jsonl"),
        (
            {"seed.json": [{"prompt": ask(p), "answer": gold(p) * 3} for p in PROBLEMS]},
            None,
        ),
        (
            {
                "control.csv": [
                    {"step": s, "lr": 1 / s, "lr_action": "ab"[s % 2]} for s in (1, 2, 3)
                ]
            },
            None,
        ),
    ],
)
def test_a_side_file_loses_to_the_file_that_explains_it(run, side_files, reason):
    write_files(run, {"samples.jsonl": SCORED + MORE} | side_files)
    assert [source["file"] for source in detect(run).manifest["rollout_sources"]] == [
        "samples.jsonl"
    ]
    if reason:
        assert ignored(run) == dict.fromkeys(side_files, reason)


def test_a_union_of_other_files_counts_once(run):
    parts = {name: [answered(p, name, reward=1) for p in range(9)] for name in ("base", "tuned")}
    write_files(run, {f"{name}.json": rows for name, rows in parts.items()} | {"all.json": parts})
    assert {name: len(found) for name, found in by_source(run).items()} == {"base": 9, "tuned": 9}


def test_two_runs_that_wrote_the_same_texts_are_both_kept(run):
    write_files(run, {"seed_1.jsonl": SCORED, "seed_2.jsonl": SCORED})
    assert len(by_source(run)) == 2


def test_files_that_are_aligned_by_line(run):
    files = {
        "dataset.jsonl": each(lambda p: {"input": ask(p), "output": gold(p)}),
        "preds.jsonl": "\n\n".join(json.dumps({"pred": say(p)}) for p in PROBLEMS),
        "result.jsonl": each(lambda p: {"grade": p, "why": f"It names crate {p} and is brief."}),
    }
    found = rollouts(write_files(run, files))
    assert [(asked(r), said(r), r.score) for r in found] == each(lambda p: (ask(p), say(p), p))
    assert (found[1].meta["reference"], found[1].meta["why"][:16]) == (gold(1), "It names crate 1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"join": {"file": "judge.jsonl", "on": "qid"}}, "share no value of 'qid'"),
        ({"join": [{"file": "gone.jsonl", "on": "qid"}]}, "'gone.jsonl' does not exist"),
        ({"fields": {"content": "response", "judge": "x"}}, "is not a field"),
    ],
)
def test_a_join_or_a_field_without_effect_is_reported(run, change, message):
    files = {"out.jsonl": each(lambda p: answered(p, qid=p)), "judge.jsonl": [{"qid": "q0"}]}
    source = {"file": "out.jsonl", "format": "raw_text", "fields": {"content": "response"}}
    write_manifest(write_files(run, files), source | change)
    assert message in dash("detect", run).stderr
    figures = json.loads(dash("stats", run, "--json").stdout)
    assert figures["rollouts"] == 4 and message in figures["problems"][0]["reason"]


def test_a_plain_reading_is_confident_and_a_close_one_is_not(run):
    assert source_of(run, {"out.jsonl": SCORED})["confidence"] > 0.85
    assert "Unsure" not in dash("detect", run).stdout
    rows = each(lambda p: answered(p, em=p % 2, f1=p / 4))
    source = source_of(run, {"out.jsonl": rows})
    assert source["confidence"] < DOUBTFUL
    assert source["doubts"] == ["Took 'em' as the score, but it may be 'f1'."]
    assert f"Unsure: out: {source['doubts'][0]}" in dash("detect", run).stdout


def test_every_alternative_can_be_read(run):
    rows = each(lambda p: answered(p, em=p % 2, f1=p / 4, draft=gold(p)))
    source = source_of(run, {"out.json": {"rows": rows}})
    scores = {}
    for other in source["alternatives"]:
        [found] = read(run, {"rollout_sources": [{"file": "out.json"} | other]}).values()
        scores[other["label"]] = [rollout.score for rollout in found]
    assert scores["The score is 'rows.f1'"] == [0, 0.25, 0.5, 0.75]
    assert scores["There is no score"] == [None] * 4


def test_a_file_that_falls_just_short_is_read_alone_and_flagged_beside_others(run):
    nearly = {"heron.jsonl": each(lambda p: {"prompt": ask(p + 20), "essay": gold(p)})}
    assert source_of(run, nearly)["confidence"] < DOUBTFUL
    write_files(run, {"out.jsonl": SCORED})
    [entry] = detect(run).manifest["ignored"]
    [found] = read(run, {"rollout_sources": entry["alternatives"][:1]}).values()
    assert list(map(said, found)) == each(gold)
    assert "Unsure: heron.jsonl may hold rollouts" in dash("detect", run).stdout


def test_everything_unread_is_listed(run):
    unread = ["wandb/debug.log", "buffer.pkl", "model.safetensors", "train.py", ".cache/x.json"]
    write_files(run, {"out.jsonl": SCORED} | dict.fromkeys(unread, b"\0"))
    listed = {path.partition("/")[0] for path in ignored(run)}
    assert listed == {path.partition("/")[0] for path in unread}


def test_results_that_are_saved_again_and_again_count_once(run):
    write_files(run, {f"results_{count}.json": SCORED[:count] for count in (4, 8, 12)})
    assert [(said(r), r.step) for r in rollouts(run)] == [(text, None) for text in every(say)]
    assert "earlier saves of results_12.json" in ignored(run)["results_*.json"]


def test_a_documents_lists_are_a_source_each_unless_one_is_an_excerpt(run):
    other = each(lambda p: answered(p, 9, reward=1))
    document = {"model": "m", "base": SCORED, "tuned": other, "errors": SCORED[::2]}
    sources = by_source(write_files(run, {"out.json": document}))
    assert {name: len(found) for name, found in sources.items()} == {"out/base": 12, "out/tuned": 4}


def test_a_worked_solution_is_not_the_models_because_the_predictions_are_right(run):
    def row(p):
        return {"problem": ask(p), "solution": f"{gold(p)} {p}", "model_answer": str(p)}

    assert list(map(said, rollouts(write_files(run, {"out.jsonl": each(row)})))) == list("0123")


def test_prompts_that_cannot_be_matched_are_a_doubt(run):
    line = {"step": 1, "prompts": [*each(ask), ask(9)], "completions": every(say)}
    doubts = source_of(run, {"out.jsonl": [line, line | {"step": 2}]})["doubts"]
    assert doubts == ["The prompts in 'prompts' could not be matched to the answers."]


def test_a_dataset_beside_outputs_is_a_doubt(run):
    files = {"train.jsonl": each(lambda p: {"messages": chat(ask(p + 9), gold(p))})}
    sources = detect(write_files(run, files | {"out.jsonl": SCORED})).manifest["rollout_sources"]
    assert [source["file"] for source in sources if source.get("doubts")] == ["train.jsonl"]
