"""Outputs that no field's name points to: files of code, announced samples, played histories."""

import json

import pytest

from detect.runs import ask, asked, dialogue, rollouts, said, write_files
from detect.test_misleading_fields import ROWS, THINGS, doubts, prose
from support import dash, export


def program(n):
    return f'"""Count the {THINGS[n % 8]}."""\n' * (n % 2) + f"def count():\n    return {n}\n"


@pytest.mark.parametrize("name", ["task_{}.py", "crate_x{}/solution.py", "p{:02}.pddl"])
def test_a_program_to_a_file(run, name):
    write_files(run, {name.format(n): program(n) for n in ROWS})
    assert "Nothing shows that a model wrote these files." in doubts(run)
    dash("detect", run)  # which puts Python files of its own into the run
    assert len({rollout["id"] for rollout in export(run)}) == len(ROWS)
    texts = [rollout["messages"][0]["content"].strip() for rollout in export(run)]
    assert sorted(texts) == sorted(program(n).strip() for n in ROWS)


@pytest.mark.parametrize(
    "others",
    [{"__init__.py": ""}, {f"{thing}.py": program(0) for thing in THINGS}],
    ids=["a package", "many that are not numbered"],
)
def test_a_projects_code_is_no_rollouts(run, others):
    assert rollouts(write_files(run, {f"exp{n}.py": program(n) for n in ROWS} | others)) == []


def training_log(sample):
    lines = (
        f"Step {step} | Loss: {9 - step / 100:.4f}\n"
        + (sample.format(step=step, text=prose(step)) if step % 100 == 0 else "")
        for step in range(10, 900, 10)
    )
    return "Device: cuda\n" + "".join(lines)


@pytest.mark.parametrize(
    ("sample", "opening"),
    [
        ("[sample @ step {step}] Once, {text}\n", "Once, "),
        ("\n[Step {step}] Generating sample text...\nGenerated: {text}\n" + "-" * 50 + "\n", ""),
    ],
)
def test_a_sample_every_so_many_lines_of_loss(run, sample, opening):
    found = rollouts(write_files(run, {"train.log": training_log(sample)}))
    steps = range(100, 900, 100)
    assert [(r.step, said(r)) for r in found] == [(s, opening + prose(s)) for s in steps]


@pytest.mark.parametrize("varies", [True, False])
def test_a_prompt_that_grew_by_the_models_turns_is_its_game(run, varies):
    def history(n):
        turns = [(("user", ask(k + n)), ("assistant", prose(k + 9 * n * varies))) for k in range(5)]
        pairs = [*(pair for turn in turns for pair in turn), ("user", f"You scored {n}.")]
        return [{"role": role, "content": text} for role, text in pairs]

    players = [{"id": n, "prompt": history(n)} for n in range(4)]
    assert len(rollouts(write_files(run, {"game.json": {"players": players}}))) == 4 * varies


def test_json_that_was_saved_as_csv(run):
    rows = {str(n): {"question": ask(n), "response": prose(n)} for n in ROWS}
    found = rollouts(write_files(run, {"answers.csv": json.dumps(rows, indent=4)}))
    assert [(asked(r), said(r)) for r in found] == [(ask(n), prose(n)) for n in ROWS]


def test_a_models_summary_beside_a_writers(run):
    def row(n):
        summaries = {"writer_summary": prose(n) * 2, "davinci-002_summary": prose(n, "sum")}
        return {"article": prose(n, "report") * 9, **summaries}

    found = rollouts(write_files(run, {"pairs.json": list(map(row, ROWS))}))
    assert list(map(said, found)) == [prose(n, "sum") for n in ROWS]


def test_a_models_explanation_is_its_reasoning(run):
    rows = [
        {"Question": ask(n), "LLM Answer": f"{n} pears", "Unit": "fruit"}
        | {"LLM Explanation": prose(n), "Ground Truth Explanation": prose(n, "count")}
        for n in ROWS
    ]
    found = rollouts(write_files(run, {"out.jsonl": rows}))
    assert [r.messages[-1].get("reasoning") for r in found] == list(map(prose, ROWS))


def test_a_list_of_replies_beside_a_list_of_requests(run):
    requests = [[{"role": "user", "content": ask(n)}] for n in ROWS]
    files = {"messages_error.json": requests, "responses_error.json": list(map(prose, ROWS))}
    wanted = [[("user", ask(n)), ("assistant", prose(n))] for n in ROWS]
    assert list(map(dialogue, rollouts(write_files(run, files)))) == wanted


def test_a_judges_prose_about_unscored_answers_is_named(run):
    rows = [
        {"question": ask(n), "response_a": prose(n), "response_b": prose(n, "buy")}
        | {"judgments": [{"text": prose(n, "compare") * 4}]}
        for n in ROWS
    ]
    assert "reads like a judge's text" in doubts(write_files(run, {"out.jsonl": rows}))
