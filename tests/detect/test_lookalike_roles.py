"""Fields and files that look like a step, a score or a model's text, and are something else."""

import pytest

from detect.runs import ask, asked, by_source, gold, ignored, rollouts, said, say, write_files
from rollout_dashboard.detect.detector import detect

ROWS = range(12)


def sources(run):
    return detect(run).manifest["rollout_sources"]


def doubts(run):
    return [doubt for source in sources(run) for doubt in source.get("doubts", [])]


def answered(n, **more):
    return {"prompt": ask(n), "response": say(n), **more}


@pytest.fixture
def run(tmp_path):
    return tmp_path / "survey"


def test_iterations_are_no_steps_where_nothing_shows_training(run):
    write_files(run, {"replies.jsonl": [answered(n, iteration=n // 4) for n in ROWS]})
    assert {rollout.step for rollout in rollouts(run)} == {None}
    assert doubts(run) == ["Nothing shows training, so 'iteration' was not taken as the step."]
    assert sources(run)[0]["alternatives"][0]["fields"]["step"] == "iteration"


@pytest.mark.parametrize(
    "sign",
    [
        {"curve.csv": [{"n": n, "loss": 1 / (n + 1)} for n in ROWS]},
        {"console.log": "loss: 0.41\nloss: 0.32\n"},
        {"lora/adapter.safetensors": b"\0"},
    ],
)
def test_any_sign_of_training_in_the_run_makes_them_steps(run, sign):
    write_files(run, {"replies.jsonl": [answered(n, iteration=n // 4) for n in ROWS]} | sign)
    assert {rollout.step for rollout in rollouts(run)} == {0, 1, 2}


@pytest.mark.parametrize(
    ("numbers", "steps"), [((5, 10, 15), {None}), ((500, 1000, 1500), {500, 1000, 1500})]
)
def test_only_large_numbers_in_file_names_are_steps_by_themselves(run, numbers, steps):
    rows = {k: [{"prompt": ask(n), "response": say(n, k)} for n in ROWS] for k in numbers}
    write_files(run, {f"replies_{k}.jsonl": own for k, own in rows.items()})
    assert {rollout.step for rollout in rollouts(run)} == steps


def test_a_column_with_one_fraction_among_whole_numbers_is_no_step(run):
    rows = [answered(n, step=0.5 if n == 1 else n // 40) for n in range(120)]
    assert {r.step for r in rollouts(write_files(run, {"replies.jsonl": rows}))} == {None}


FALSE_SCORES = {
    "seems to belong to the prompt": lambda n: (
        {"prompt": ask(n), "severity_score": n % 5 + 2, "response": say(n)}
    ),
    "'score' seems to belong": lambda n: {
        "score": n // 6 + 1,
        "question": ask(n),
        "response": say(n),
    },
    "is what the reply says": lambda n: (
        {"prompt": ask(n), "response": f"<think>{say(n)}</think> {n % 4 + 2}", "rating": n % 4 + 2}
    ),
}


@pytest.mark.parametrize("why", FALSE_SCORES)
def test_a_number_that_grades_no_reply_is_not_the_score(run, why):
    write_files(run, {"replies.jsonl": list(map(FALSE_SCORES[why], ROWS))})
    assert {rollout.score for rollout in rollouts(run)} == {None}
    assert [doubt for doubt in doubts(run) if why in doubt]
    assert [other for other in sources(run)[0]["alternatives"] if "score" in other["fields"]]


def test_a_verdict_that_a_table_puts_before_the_reply_is_still_the_score(run):
    rows = [{"prompt": ask(n), "puzzle_solved": n % 2 == 0, "response": say(n)} for n in ROWS]
    found = rollouts(write_files(run, {"replies.csv": rows}))
    assert [rollout.score for rollout in found] == [1.0, 0.0] * 6


def test_verdicts_that_give_no_score_are_named(run):
    rows = [answered(n, verdict=("correct", "incorrect", "correct", "unsure")[n % 4]) for n in ROWS]
    write_files(run, {"replies.jsonl": rows})
    assert doubts(run) == ["'verdict' also holds 'unsure', which gives no score."]


def test_an_answer_that_was_not_attempted_counts_as_wrong(run):
    rows = [answered(n, verdict=("CORRECT", "NOT_ATTEMPTED")[n % 2]) for n in ROWS]
    found = rollouts(write_files(run, {"replies.jsonl": rows}))
    assert [rollout.score for rollout in found] == [1.0, 0.0] * 6


NO_TEXT = {
    "a category": lambda n: {"topic": f"Fruit of kind {n % 3}", "model": "m", "score": n / 12},
    "intervals": lambda n: {"spread": f"0.{n}1 (0.{n}0, 0.{n}9)", "model": "m", "score": n / 12},
    "a model's name": lambda n: {"prompt": ask(n), "response_model": f"m{n % 2}", "score": n / 12},
    "a rate": lambda n: {"prompt": ask(n), "completion_rate": f"0.{n}5"},
    "a share": lambda n: {"prompt": ask(n), "completion_done": f"{n}.25"},
    "search hits": lambda n: {
        "question": ask(n),
        "results": [{"chunk_id": k, "text": gold(n + k), "score": k / 3} for k in range(3)],
    },
}


@pytest.mark.parametrize("kind", NO_TEXT)
def test_these_are_not_a_models_text(run, kind):
    write_files(run, {"results.jsonl": list(map(NO_TEXT[kind], ROWS))})
    assert sources(run) == []


def test_an_actual_response_beside_a_predicted_one_is_the_datasets(run):
    rows = [
        {"question": ask(n), "actual_response": gold(n), "predicted_response": say(n)} for n in ROWS
    ]
    assert list(map(said, rollouts(write_files(run, {"a.csv": rows})))) == list(map(say, ROWS))


def test_rows_with_neither_a_prompt_nor_a_reply_were_never_run(run):
    rows = [answered(n, solved=n % 2 == 0) for n in ROWS]
    rows += [{"prompt": "", "response": "", "solved": False}] * 30
    assert len(rollouts(write_files(run, {"replies.csv": rows}))) == 12
    assert "never run" in doubts(run)[-1]


def test_a_summarys_few_lines_of_figures_are_set_aside(run):
    lines = [{"seed": k, "output": f"The rate is 0.{k}1 of 0.75", "status": "failed"} for k in ROWS]
    summary = {"method": "Ranked advantages, with two seeds", "rows": lines[:4]}
    write_files(run, {"replies.jsonl": list(map(answered, range(100))), "grid.json": summary})
    assert len(rollouts(run)) == 100
    assert "grid.json" in ignored(run)


def test_tracebacks_are_no_samples(run):
    def error(n):
        return (
            f"[2025-01-02 03:04:{n + 10},100][main][ERROR] - could not check the rule\n"
            "Traceback (most recent call last):\n"
            '  File "evaluate.py", line 9, in run\n'
            "    completion_check(\n"
            f"    The rule for crate {'abcdefghijkl'[n]} is to add the pears that are left in it\n"
            "SyntaxError: invalid syntax\n"
        )

    assert sources(write_files(run, {"main.log": "".join(map(error, ROWS))})) == []


def test_the_prompt_is_the_one_in_the_script_of_the_reply(run):
    def row(n):
        asking = {"question_en": ask(n), "question_ru": f"Сколько груш осталось в ящике {n}?"}
        return asking | {"response": f"Груш осталось немного, ящик {n} почти пуст."}

    found = rollouts(write_files(run, {"replies.csv": list(map(row, ROWS))}))
    assert [asked(rollout)[:7] for rollout in found] == ["Сколько"] * 12


def test_one_instruction_for_all_does_not_hide_questions_that_are_listed_apart(run):
    document = {
        "prompt": "Answer the question below, and give only the number.",
        "tasks": [{"id": n, "question": ask(n)} for n in range(5)],
        "rows": [{"id": n % 5, "raw": f"ANSWER: {n * 37}"} for n in range(20)],
    }
    (found,) = by_source(write_files(run, {"results.json": document})).values()
    assert list(map(said, found)) == [f"ANSWER: {n * 37}" for n in range(20)]
    assert [doubt for doubt in doubts(run) if "'tasks.question' could not be matched" in doubt]


def test_an_unnamed_text_deep_in_lists_is_doubted(run):
    def row(n):
        edits = [{"before": gold(n), "after": f"{gold(n)} {say(n, k)}"} for k in range(3)]
        return {"files": [{"edits": edits}] * 2, "score": n / 12}

    write_files(run, {"results.jsonl": list(map(row, ROWS))})
    assert [doubt for doubt in doubts(run) if "may be a part of one" in doubt]


def test_a_history_of_training_steps_is_no_episode(run):
    history = [answered(n, step=n, reward=n % 3 / 2) for n in range(50)]
    write_files(run, {"log.json": {"final_reward": 0.7, "history": history}})
    assert [rollout.step for rollout in rollouts(run)] == list(range(50))


def test_a_few_short_answers_to_their_own_questions_are_no_summary(run):
    few = [{"question": ask(n), "output": f"The answer is {n}.", "reward": 1.0} for n in ROWS]
    files = {"rollouts.jsonl": list(map(answered, range(20, 420))), "eval_results.jsonl": few}
    assert len(rollouts(write_files(run, files))) == 412


def test_a_text_with_its_own_prompt_is_no_search_hit(run):
    rows = [{"chunk_id": n, "question": ask(n), "text": say(n), "reward": n / 12} for n in ROWS]
    assert len(rollouts(write_files(run, {"results.json": {"results": rows}}))) == 12


EARLY_SCORES = {
    "varies among siblings": lambda n: (
        {"score": n // 5 + 1, "prompt": ask(n // 4), "response": say(n)}
    ),
    "sorted keys": lambda n: {"input": ask(n), "mean_score": n % 5 + 2, "output": say(n)},
    "a judge's": lambda n: {"prompt": ask(n), "judge_score": n % 5 + 2, "answer": say(n)},
    "a metric": lambda n: {"prompt": ask(n), "bleu": n % 5 + 2, "response": say(n)},
    "not in sections": lambda n: {"score": n % 5 + 1, "prompt": ask(n), "response": say(n)},
}


@pytest.mark.parametrize("why", EARLY_SCORES)
def test_a_score_may_be_written_before_its_reply(run, why):
    write_files(run, {"results.jsonl": list(map(EARLY_SCORES[why], ROWS))})
    assert [rollout.score is not None for rollout in rollouts(run)] == [True] * 12


def test_evenly_spaced_iterations_are_steps_by_themselves(run):
    rows = [answered(n % 4, iteration=n // 4 * 10) for n in range(20)]
    found = rollouts(write_files(run, {"replies.jsonl": rows}))
    assert {rollout.step for rollout in found} == {0, 10, 20, 30, 40}


def test_a_corpus_and_its_cleaned_copy_are_no_systems_answers(run):
    text = "".join(f"{gold(n)} Then {'abcdefgh'[n % 8]}{'stuvwxyz'[n // 8]}.\n" for n in range(60))
    write_files(run, {"data/train.txt": text, "data/train_clean.txt": text.lower()})
    assert sources(run) == []


def test_a_tick_that_decorates_a_label_is_no_verdict(run):
    verdicts = ("✗ WRONG", "✓ CORRECT")
    text = "".join(
        f"Example {n}\nQuestion: {ask(n)}\nResponse: {say(n)}\n"
        f"{verdicts[n % 2]}\n✅ Ground truth: {n}\n"
        for n in ROWS
    )
    assert [r.score for r in rollouts(write_files(run, {"samples.log": text}))] == [0, 1] * 6


def test_the_sections_of_a_report_are_no_samples(run):
    sections = (f"{gold(n)} It is about {word}." for n, word in enumerate("abcdef"))
    report = "".join(f"{'-' * 60}\n{section}\n" for section in sections)
    write_files(run, {"replies.jsonl": list(map(answered, ROWS)), "report.txt": report})
    assert len(rollouts(run)) == 12
