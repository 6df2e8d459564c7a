"""The same rollouts, stored another way: in a document, in a table's cells, in a very long log."""

import json

import pytest

from detect.runs import ask, asked, by_source, dialogue, ignored, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, doubts, prose


def document(key, rows):
    return {"version": 2, key: rows}


def long(n, verb="weigh"):
    return f"{prose(n, verb)}\n\nThat's {prose(n + 1, verb)} {prose(n + 2, verb)}"


@pytest.mark.parametrize("content", [{"answer": "Seven"}, {"thought": "Hm", "answer": "Seven"}])
def test_an_answer_wrapped_in_a_messages_content(run, content):
    turns = [{"role": "user", "content": "Ask"}, {"role": "assistant", "content": content}]
    [found] = rollouts(write_files(run, {"answers.jsonl": [{"messages": turns}]}))
    reply = found.messages[1]
    assert (reply["content"], reply.get("reasoning")) == ("Seven", content.get("thought"))


def test_a_content_with_more_fields_is_shown_whole(run):
    content = {"answer": "Seven", "unit": "pears"}
    turns = [{"role": "user", "content": "Ask"}, {"role": "assistant", "content": content}]
    [found] = rollouts(write_files(run, {"answers.jsonl": [{"messages": turns}]}))
    assert json.loads(said(found)) == content


@pytest.mark.parametrize("key", ["prompt", "prompt_id"])
def test_a_key_named_for_the_other_table_beats_an_id_of_its_own(run, key):
    results = [{"id": n, key: (n * 5 + 1) % 4, "response": prose(n)} for n in ROWS]
    prompts = [{"id": n, "text": ask(n)} for n in range(4)]
    found = rollouts(write_files(run, {"results.jsonl": results, "prompts.jsonl": prompts}))
    assert list(map(asked, found)) == [ask(row[key]) for row in results]


@pytest.mark.parametrize("are_answers_listed", [True, False])
def test_prompts_and_scores_that_a_document_lists(run, are_answers_listed):
    answers = [{"id": f"q{n}", "response": prose(n)} for n in ROWS]
    tasks = [{"id": f"q{n}", "question": ask(n)} for n in reversed(ROWS)]
    grades = [{"id": f"q{n}", "score": n / 4} for n in reversed(ROWS)]
    files = {
        "answers.json": document("results", answers) if are_answers_listed else answers,
        "tasks.json": document("tasks", tasks),
        "grades.json": document("grades", grades),
    }
    found = rollouts(write_files(run, files))
    assert [(asked(r), said(r), r.score) for r in found] == [
        (ask(n), prose(n), n / 4) for n in ROWS
    ]


def test_an_input_set_with_the_same_header_as_the_outputs(run):
    given = [{"instruction": ask(n), "output": prose(n, "count")} for n in ROWS]
    answered = [row | {"model_response": prose(n)} for n, row in enumerate(given)]
    files = {"data.json": document("items", given), "replies.json": document("items", answered)}
    assert list(map(said, rollouts(write_files(run, files)))) == list(map(prose, ROWS))


def test_a_rerun_on_another_day_is_no_copy_for_sharing_most_replies(run):
    def results(day, **more):
        texts = [long(n, "sort" if n % 4 == 3 and n > 15 and day else "weigh") for n in range(60)]
        return document(
            "results", [{"question": ask(n), "response": t, **more} for n, t in enumerate(texts)]
        )

    files = {"run_03-28.json": results(0), "run_03-29.json": results(1, template="short")}
    assert len(rollouts(write_files(run, files))) == 120


def test_samples_and_rewards_that_pandas_wrote_into_cells(run):
    def row(n):
        return {"prompt": ask(n), "response": [long(n), long(n, "count")], "reward": [1.0, 0.25]}

    found = rollouts(write_files(run, {"out.csv": list(map(row, ROWS))}))
    pairs = (("weigh", 1), ("count", 0.25))
    assert [(said(r), r.score) for r in found] == [(long(n, v), s) for n in ROWS for v, s in pairs]


def test_a_list_that_the_model_wrote_stays_one_reply(run):
    replies = [json.dumps([prose(n) * 2, prose(n, "count") * 2]) for n in ROWS]
    rows = [{"prompt": ask(n), "response": replies[n]} for n in ROWS]
    assert list(map(said, rollouts(write_files(run, {"out.csv": rows})))) == replies


def test_a_table_saved_again_in_another_format_counts_once(run):
    def row(n):
        return {"question": ask(n), "base_answer": str(n * 3), "tuned_answer": str(n * 7)}

    rows = list(map(row, ROWS))
    write_files(run, {"results.csv": rows, "results_final.jsonl": rows})
    assert len(rollouts(run)) == 2 * len(ROWS)
    assert "repeats the rollouts of results_final.jsonl" in ignored(run)["results.csv"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_reply_a_line_whatever_ends_the_lines(run, newline):
    text = "".join(prose(n) + newline for n in ROWS)
    found = rollouts(write_files(run, {"predictions.txt": text.encode()}))
    assert list(map(said, found)) == list(map(prose, ROWS))


def test_rare_samples_among_megabytes_of_loss(run):
    lines = (
        f"Step {step}: train loss {9 - step / 9e3:.4f}, val loss {9 - step / 1e4:.4f}\n"
        + (f"Generated text: {prose(step // 1000)}\n" if step % 9000 == 0 else "")
        for step in range(1, 50_000)
    )
    found = rollouts(write_files(run, {"train.log": "".join(lines)}))
    steps = range(9000, 50_000, 9000)
    assert [(r.step, said(r)) for r in found] == [(s, prose(s // 1000)) for s in steps]


def test_text_between_banners_for_its_start_and_its_end(run):
    echo = "".join(f"{prose(n, 'show')}\n" for n in range(9))
    blocks = (
        f"-----{n}th LLM output start-----\n{echo}{prose(n)}\n-----{n}th LLM output end-----\n\n"
        f"{long(n, 'move')}\n"
        for n in ROWS
    )
    found = rollouts(write_files(run, {"job.out": "".join(blocks)}))
    assert list(map(said, found)) == [echo + prose(n) for n in ROWS]


@pytest.mark.parametrize("task", [ask(0), "Count pears"])
def test_an_agents_steps_in_a_file_are_one_episode(run, task):
    def step(n):
        acted = {"thought": prose(n), "action": f"open crate {n} with care" if n < 5 else None}
        seen = f"{prose(n, 'found')} Nothing else is there." if n < 5 else None
        return {
            "step": n,
            "user_message": None if n else task,
            "agent": acted,
            "environment": seen,
        }

    [found] = rollouts(write_files(run, {"pears.json": list(map(step, range(6)))}))
    assert [role for role, _ in dialogue(found)] == [
        "user",
        *["assistant", "tool"] * 5,
        "assistant",
    ]
    thoughts = [m["reasoning"] for m in found.messages if m["role"] == "assistant"]
    assert (thoughts, found.step) == (list(map(prose, range(6))), None)


def test_an_unknown_model_among_known_ones(run):
    models = ("vicuna", "wombat", "gpt4", "numbat", "llama")
    replies = {model: [prose(n, model) for n in ROWS] for model in models}
    found = by_source(write_files(run, {"generations.json": replies}))
    assert [list(map(said, own)) for own in found.values()] == [
        replies[model] for model in ("vicuna", "gpt4", "llama", "wombat", "numbat")
    ]
    assert {asked(rollout) for own in found.values() for rollout in own} == {None}


def test_approaches_that_each_have_a_verdict(run):
    def row(n):
        direct = {"Direct Answer": prose(n), "Direct Correct": n % 2 == 0}
        program = {"Python Code": f"total = {n} + 1\nprint(total)", "Python Answer": str(n + 1)}
        return {"Problem": ask(n), **direct, **program, "Python Answer Correct": n % 3 == 0}

    first, second = by_source(write_files(run, {"results.csv": list(map(row, ROWS))})).values()
    assert [(said(r), r.score) for r in first] == [(prose(n), n % 2 == 0) for n in ROWS]
    assert [(said(r)[:5], r.score) for r in second] == [("total", n % 3 == 0) for n in ROWS]


def test_lists_of_many_lengths_are_replies_in_parts(run):
    parts = [[prose(n + k) for k in range(1 + n % 3)] for n in range(21)]
    found = rollouts(write_files(run, {"answers.json": parts}))
    assert list(map(said, found)) == ["\n".join(own) for own in parts]


def test_such_lists_in_a_document_keep_their_items_places_with_a_warning(run):
    parts = {str(n): [prose(n + k) for k in range(1 + n % 5)] for n in range(20)}
    assert "may each be one reply" in doubts(write_files(run, {"answers.json": parts}))
    assert list(map(said, rollouts(run))) == [text for own in parts.values() for text in own]


def test_lists_of_one_reply_are_not_doubted_as_parts(run):
    rows = [{"q": ask(n), "code": [long(n)], "note": long(n, "skip") * 3} for n in ROWS]
    assert "parts of one" not in doubts(write_files(run, {"out.jsonl": rows}))


@pytest.mark.parametrize("name", ["remarks", "strengths"])
def test_what_follows_a_reply_unasked_is_no_prompt(run, name):
    rows = [{"model_output": long(n), name: prose(n % 3, "praise")} for n in ROWS]
    assert set(map(asked, rollouts(write_files(run, {"out.jsonl": rows})))) == {None}


def test_a_generations_number_is_not_its_text(run):
    rows = [{"code": long(n), "generation": n or "initial", "reward": n / 9} for n in range(4)]
    assert list(map(said, rollouts(write_files(run, {"a.jsonl": rows})))) == list(
        map(long, range(4))
    )


def test_a_fix_is_the_reply_and_its_test_is_the_score(run):
    def row(n):
        texts = {"buggy_code": prose(n, "break"), "fixed_code": prose(n, "mend")}
        return texts | {"test_result_bool": n % 2 == 0, "details": {"run_success": n > 0}}

    found = rollouts(write_files(run, {"out.json": list(map(row, ROWS))}))
    assert [(said(r), r.score) for r in found] == [(prose(n, "mend"), n % 2 == 0) for n in ROWS]
