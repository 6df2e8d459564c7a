"""Files that explain each other: peers with the same fields, copies, grades and write-ups."""

import json

import pytest

from detect.runs import ask, asked, by_source, gold, ignored, rollouts, said, write_files
from detect.test_thin_evidence import doubts, prose
from rollout_dashboard.detect.detector import detect
from rollout_dashboard.detect.report import handoff

NUMBERS = range(24)


def reply(n, model="a"):
    return f"Model {model} looks into crate {n}. {prose(n)} It then writes the total down twice."


def replies(model="a", **more):
    return [{"id": n, "prompt": ask(n), "response": reply(n, model), **more} for n in NUMBERS]


def fields(run):
    return [source["fields"] for source in detect(run).manifest["rollout_sources"]]


def test_what_two_files_share_row_for_row_is_the_datasets(run):
    def table(model):
        return [{"question": ask(n), "answer": gold(n), "v": reply(n, model)} for n in NUMBERS]

    write_files(run, {"north.jsonl": table("a")})
    assert [own["content_completion"] for own in fields(run)] == ["answer"]
    write_files(run, {"south.jsonl": table("b")})
    assert [own["content_completion"] for own in fields(run)] == ["v", "v"]


def test_a_number_that_is_equal_for_two_models_is_no_score(run):
    def table(model):
        return [row | {"rating": 900 + 7 * row["id"] % 11} for row in replies(model)]

    write_files(run, {"north.jsonl": table("a")})
    assert [own.get("score") for own in fields(run)] == ["rating"]
    write_files(run, {"south.jsonl": table("b")})
    assert [own.get("score") for own in fields(run)] == [None, None]
    assert "'rating' is the same in another file, so it was not taken as the score." in doubts(run)


def test_two_checkpoints_that_are_right_alike_keep_their_scores(run):
    def table(model):
        return [row | {"correct": row["id"] % 2, "reward": row["id"] % 5} for row in replies(model)]

    write_files(run, {"north.jsonl": table("a"), "south.jsonl": table("b")})
    assert [own["score"] for own in fields(run)] == ["reward", "reward"]


def test_one_word_replies_are_read_like_a_wordier_models(run):
    def lists(word):
        return {"prompts": list(map(ask, NUMBERS)), "res": list(map(word, NUMBERS))}

    files = {"results_wordy.json": lists(reply), "results_terse.json": lists("W{}".format)}
    found = by_source(write_files(run, files))
    assert list(map(said, found["results_terse"])) == [f"W{n}" for n in NUMBERS]


def test_a_file_keeps_an_arm_that_its_peers_leave_empty(run):
    def table(model, tuned):
        return [
            {"prompt": ask(n), "base_response": reply(n, model), "tuned_response": tuned(n)}
            for n in NUMBERS
        ]

    files = {f"{model}.jsonl": table(model, lambda n: None) for model in ("north", "south")}
    write_files(run, files | {"west.jsonl": table("west", lambda n: reply(n, "tuned"))})
    assert sum("Model tuned" in said(rollout) for rollout in rollouts(run)) == len(NUMBERS)


def test_a_baseline_copied_beside_each_checkpoint_counts_once_and_later_steps_follow(run):
    for step in 100, 200:
        write_files(
            run, {f"step-{step}/base.jsonl": replies(), f"step-{step}/rl.jsonl": replies(step)}
        )
    base, _ = detect(run).manifest["rollout_sources"]
    assert (base["glob"], base["exclude"]) == ("step-*/base.jsonl", ["step-200/base.jsonl"])
    assert len(rollouts(run)) == 3 * len(NUMBERS)


def test_checkpoints_that_all_wrote_the_same_are_kept_with_a_doubt(run):
    write_files(run, {f"step-{step}/eval.jsonl": replies() for step in (100, 200)})
    assert {rollout.step for rollout in rollouts(run)} == {100, 200}
    assert "and both are counted" in doubts(run)[0]


def test_two_models_with_equal_short_answers_are_both_read(run):
    table = [{"question": ask(n) * 3, "prediction": ("yes", "no")[n % 2]} for n in range(60)]
    assert len(rollouts(write_files(run, {"north.jsonl": table, "south.jsonl": table}))) == 120


def test_the_same_replies_under_two_graders_count_once_with_a_doubt(run):
    files = {f"{name}.jsonl": replies(score=n) for n, name in enumerate(("strict", "loose"))}
    assert {rollout.score for rollout in rollouts(write_files(run, files))} == {0}
    assert doubts(run) == ["loose.jsonl has the same replies, and its scores are not shown."]


def test_a_rerun_with_the_same_replies_at_other_times_is_no_copy(run):
    def calls(start, count):
        return [row | {"timestamp": start + row["id"]} for row in replies()[:count]]

    write_files(run, {"calls_short.jsonl": calls(100, 8), "calls_long.jsonl": calls(500, 24)})
    assert len(rollouts(run)) == 32


def test_files_of_a_few_labels_are_no_copies_of_each_other(run):
    labels = [f"The sentence leans {side} more than any other way." for side in "abc"]

    def table(count, shift):
        return [{"prompt": ask(n), "response": labels[(n + shift) % 3]} for n in range(count)]

    write_files(run, {"model.jsonl": table(60, 0), "model_full.jsonl": table(120, 1)})
    assert len(rollouts(run)) == 180


def test_a_table_that_stacks_another_files_arms_counts_once(run):
    arms = [
        {"prompt": ask(n), "base_output": reply(n, "base"), "tuned_output": reply(n, "tuned")}
        for n in NUMBERS
    ]
    stacked = [
        {"prediction": reply(n, model), "rougeL_f": n / 30}
        for model in ("base", "tuned")
        for n in NUMBERS
    ]
    found = rollouts(write_files(run, {"eval.csv": arms, "per_example.csv": stacked}))
    assert sorted(map(asked, found)) == sorted(2 * list(map(ask, NUMBERS)))


def test_answers_parsed_from_the_replies_are_no_rollouts(run):
    parsed = [{"id": n, "prediction": f"crate {n}", "correct": n % 2 == 0} for n in NUMBERS]
    found = rollouts(write_files(run, {"out.jsonl": replies(), "parsed.jsonl": parsed}))
    assert [(said(r), r.score) for r in found] == [(reply(n), float(n % 2 == 0)) for n in NUMBERS]


def test_another_models_short_answers_are_rollouts(run):
    short = [{"id": n, "prediction": f"crate {n + n % 2 * 50}"} for n in NUMBERS]
    write_files(run, {"out.jsonl": replies(), "terse.jsonl": short})
    assert len(rollouts(run)) == 2 * len(NUMBERS)


def test_scores_are_joined_on_as_many_fields_as_tell_the_rows_apart(run):
    keys = [(model, n, again) for model in "ab" for n in range(6) for again in range(2)]
    said_by = [
        {"model": model, "example_id": n, "repeat": again, "response": reply(n + 9 * again, model)}
        for model, n, again in keys
    ]
    graded = [
        {"Model": model, "Example ID": n, "repeat": again, "accuracy": place / 32}
        for place, (model, n, again) in enumerate(keys)
    ]
    write_files(run, {"raw.jsonl": said_by, "tables/scored.csv": graded[::-1]})
    assert [rollout.score for rollout in rollouts(run)] == [place / 32 for place in range(24)]


def answers(model):
    return [
        {"question_id": n, "model_id": model, "choices": [{"turns": [reply(n, model), gold(n)]}]}
        for n in NUMBERS
    ]


def test_each_models_score_is_the_mean_of_its_turns_ratings(run):
    ratings = [
        {"question_id": n, "model": model, "turn": turn, "judgment": prose(n), "score": base + turn}
        for model, base in (("north", 2), ("south", 6))
        for n in NUMBERS
        for turn in (1, 2)
    ]
    files = {f"model_answer/{model}.jsonl": answers(model) for model in ("north", "south")}
    found = by_source(write_files(run, files | {"model_judgment/single.jsonl": ratings}))
    scores = {name: {rollout.score for rollout in own} for name, own in found.items()}
    assert scores == {"north": {3.5}, "south": {7.5}}


def test_a_rating_is_cut_out_of_a_judges_comment_which_stays_in_view(run):
    comments = [
        {"question_id": n, "model_id": "north", "judgment": f"{prose(n)} Rating: [[{n % 9}]]"}
        for n in NUMBERS
    ]
    files = {"model_answer/north.jsonl": answers("north"), "model_judgment/north.jsonl": comments}
    found = rollouts(write_files(run, files))
    assert [rollout.score for rollout in found] == [n % 9 for n in NUMBERS]
    assert found[1].meta["judgment"] == comments[1]["judgment"]


def test_scores_that_fit_several_rows_each_are_doubted_and_not_joined(run):
    graded = [{"id": n, "score": (n + k) % 3} for n in NUMBERS for k in range(2)]
    write_files(run, {"out.jsonl": replies(), "tables/grades.jsonl": graded})
    assert {rollout.score for rollout in rollouts(run)} == {None}
    assert doubts(run) == ["The scores in tables/grades.jsonl could not be matched to the answers."]


def test_prompts_with_empty_outputs_are_the_runs_input(run):
    blank = [{"instruction": gold(n), "input": "", "output": ""} for n in NUMBERS]
    write_files(run, {"out.jsonl": replies(), "inference.json": blank})
    assert ignored(run) == {"inference.json": "prompts with no replies, beside the outputs"}


@pytest.mark.parametrize("count", [1, 9])
def test_doubtful_files_beside_sure_ones_are_left_out_with_a_warning_each(run, count):
    notes = [{"topic": ask(n + 50), "wording": gold(n) * 4} for n in range(8)]
    files = {f"results/sheet_{name}.jsonl": notes[n % 3 :] for n, name in enumerate("abcdefghi")}
    write_files(run, {"out.jsonl": replies()} | dict(list(files.items())[:count]))
    detection = detect(run)
    assert len(rollouts(run)) == len(NUMBERS)
    assert "Unsure: results/sheet_a.jsonl may hold rollouts" in handoff(detection, run)
    offered = [entry for entry in detection.manifest["ignored"] if entry.get("doubtful")]
    assert offered[0]["alternatives"][0]["label"] == "Read it as rollouts"


def test_a_write_up_with_a_few_like_sections_is_no_source(run):
    section = "- **Problem:** {}\n- **Response:** {}\n- **Correct answer:** 4\n\n"
    notes = "".join(section.format(ask(n + 50), gold(n)) for n in range(5))
    write_files(run, {"out.jsonl": replies(), "hard_cases.md": notes})
    assert ignored(run) == {"hard_cases.md": "a write-up, beside the run's outputs"}


def test_a_short_log_is_split_like_the_long_one_beside_it(run):
    def log(numbers):
        return "".join(f"Q: {ask(n)}\nA: {reply(n)}\nScore: {n % 2}\n" for n in numbers)

    found = by_source(write_files(run, {"long.log": log(NUMBERS), "short.log": log([77])}))
    assert [(asked(r), said(r), r.score) for r in found["short"]] == [(ask(77), reply(77), 1)]


def test_a_file_too_short_to_judge_joins_the_files_with_its_fields(run):
    def call(n):
        return json.dumps({"model": "m", "text": reply(n) * 3, "stop_reason": "end"})

    names = [
        *(f"calls/dicom-{n:03}.json" for n in range(6)),
        "calls/hl7-1.json",
        "calls/hl7-2.json",
    ]
    write_files(run, {name: call(n) for n, name in enumerate(names)})
    assert sorted(map(said, rollouts(run))) == sorted(reply(n) * 3 for n in range(8))


def test_rows_in_another_order_are_never_joined_by_line(run):
    said_by = [{"model": "ab"[n // 12], "response": reply(n)} for n in NUMBERS]
    graded = [{"model": "ba"[n // 12], "score": n // 12} for n in NUMBERS]
    write_files(run, {"out.jsonl": said_by, "grades.csv": graded})
    assert {rollout.score for rollout in rollouts(run)} == {None}
    assert doubts(run) == ["The scores in grades.csv could not be matched to the answers."]


def marks():
    return [{"id": n, "score": n % 2} for n in NUMBERS]


@pytest.mark.parametrize(
    ("files", "scored"),
    [
        (["north/out.jsonl", "south/out.jsonl", "north/scores.csv"], {"Model 0"}),
        (["north.jsonl", "south.jsonl", "tables/south_scores.csv"], {"Model 1"}),
        (["out.jsonl", "out_sft.jsonl", "tables/scores_tuned.csv"], set()),
        (["step_100.jsonl", "step_200.jsonl", "tables/final_scores.csv"], set()),
    ],
)
def test_a_table_of_scores_goes_only_to_the_model_that_its_path_names(run, files, scored):
    write_files(run, {files[0]: replies(0), files[1]: replies(1), files[2]: marks()})
    assert {said(r)[:7] for r in rollouts(run) if r.score is not None} == scored
    assert bool(doubts(run)) == (not scored)


def test_scores_for_other_prompts_under_the_same_ids_are_not_joined(run):
    stale = [row | {"prompt": gold(row["id"])} for row in marks()]
    write_files(run, {"out.jsonl": replies(), "old/scores.csv": stale})
    assert {rollout.score for rollout in rollouts(run)} == {None}


def test_a_letter_that_any_reply_holds_is_not_parsed_from_it(run):
    letters = [{"id": n, "prompt": ask(n), "response": "AEO"[n % 3], "n": 1} for n in NUMBERS]
    write_files(run, {"cot.jsonl": replies(), "direct.jsonl": letters})
    assert len(rollouts(run)) == 2 * len(NUMBERS)


def test_a_critic_with_prompts_and_rewards_of_its_own_is_a_source(run):
    critiques = [
        {"id": n, "prompt": ask(n + 50), "critique": reply(n + 30, "critic") * 3, "reward": n % 2}
        for n in NUMBERS
    ]
    write_files(run, {"out.jsonl": replies(reward=1), "critic_rollouts.jsonl": critiques})
    assert len(rollouts(run)) == 2 * len(NUMBERS)


def test_two_prompt_variants_with_mostly_equal_replies_are_both_read(run):
    def table(name, changed):
        return [{"question": ask(n), name: reply(n + 40 * (n >= changed))} for n in NUMBERS]

    files = {"plain.jsonl": table("response_plain", 24), "terse.jsonl": table("response_terse", 20)}
    assert len(rollouts(write_files(run, files))) == 2 * len(NUMBERS)


def test_an_autograders_output_is_no_reply(run):
    tests = [
        {"name": "check", "output": f"win_rate=0.{n}123 threshold=0.7", "score": 1} for n in NUMBERS
    ]
    write_files(run, {"out.jsonl": replies(), "autograder/results.json": {"tests": tests}})
    assert len(rollouts(run)) == len(NUMBERS)
