"""Tasks over training, and the steps at which score or length shifted."""

import json
import random

import pytest

from analyses.runs import changes, record, write_run
from support import dash, stats

# How many of four siblings solve each task, at each step.
SOLVERS = {
    "hard": [0, 0, 0, 0],
    "easy": [4, 4, 4, 4],
    "learnt": [0, 1, 4, 4],
    "lost": [4, 4, 1, 0],
    'so "so"': [2, 1, 2, 2],
}


def kinds_run(run):
    records = [
        record(10 * step, task, f"{task} at {step}, try {n}", 1.0 if n < count else 0.1)
        for task, counts in SOLVERS.items()
        for step, count in enumerate(counts)
        for n in range(4)
    ]
    return write_run(run, [*records, record(0, "ungraded", "no score")])


def tasks(run, *flags):
    return json.loads(dash("tasks", run, "--json", *flags).stdout)


def test_each_task_has_its_kind_and_a_query_for_its_rollouts(run):
    answer = tasks(kinds_run(run))
    assert {task["task"]: task["kind"] for task in answer["tasks"]} == {
        "hard": "never",
        "easy": "always",
        "learnt": "improved",
        "lost": "regressed",
        'so "so"': "mixed",
        "ungraded": "unscored",
    }
    mixed = answer["tasks"][1]
    assert [cell["score_mean"] for cell in mixed["cells"]] == pytest.approx(
        [0.55, 0.325, 0.55, 0.55]
    )
    cell = stats(run, "-q", f"{mixed['query']} {answer['columns'][1]['query']}")
    assert (cell["matches"], cell["score_mean"]) == (4, 0.325)
    assert [(s["uniform"], s["groups"]) for s in answer["steps"]] == [
        (4, 5),
        (3, 5),
        (3, 5),
        (4, 5),
    ]
    assert stats(run, "-q", "is:uniform")["matches"] == 14 * 4


def test_the_command_narrows_and_bounds_its_list(run):
    text = dash("tasks", kinds_run(run), "--kind", "flat", "--limit", "1").stdout
    assert "1 never solved, 1 always solved, 1 improved, 1 regressed" in text
    assert "hard" in text
    assert "and 1 more" in text
    assert "regressed" in dash("tasks", run, "--kind", "regresed", expect=2).stderr


def test_pages_sorts_and_the_bar_for_solved(run, serve):
    server = serve(kinds_run(run))
    page = server.get("tasks", sort="-change", offset=0, limit=1)
    assert ([task["task"] for task in page["tasks"]], page["total"]) == (["learnt"], 6)
    assert server.get("tasks", offset=9)["tasks"] == []
    assert server.get("tasks", solved=0.05)["counts"]["always"] == 5
    assert server.request("api/tasks?solved=high")[0] == 400


def test_many_steps_share_columns(run):
    answer = tasks(write_run(run, [record(step, "t", "x", step % 2) for step in range(96)]))
    assert answer["columns"][1] == {"label": "2–3", "query": "step:2..3"}
    assert answer["tasks"][0]["cells"] == [{"rollouts": 2, "score_mean": 0.5}] * 48


def test_without_steps_the_columns_are_sources(run):
    answer = tasks(write_run(run, old=[record(None, "t", "x", 0)], new=[record(None, "t", "y", 1)]))
    cells = zip(answer["columns"], answer["tasks"][0]["cells"], strict=True)
    assert {column["label"]: cell["score_mean"] for column, cell in cells} == {"old": 0, "new": 1}


def test_a_task_lines_up_its_best_or_worst_answers(run, serve):
    server = serve(kinds_run(run))
    for pick, attempt in ("best", 0), ("worst", 1):
        answer = server.get("task", task="learnt", pick=pick, offset=1, limit=1)
        [visit] = answer["visits"]
        assert (answer["prompt"], answer["total"], visit["step"]) == ("Problem learnt.", 4, 10)
        assert visit["parts"] == [{"kind": "content", "text": f"learnt at 1, try {attempt}"}]


@pytest.mark.parametrize("tasks_per_step", [1, 12])
def test_shifts_are_found_where_they_are_and_nowhere_else(run, tasks_per_step):
    rng = random.Random(1)
    records = []
    for step in range(100, 180):
        for task in range(tasks_per_step):
            score = rng.gauss(0.8 if step >= 140 else 0.3, 0.1)
            records += [record(step, f"t{task}", "x" * rng.randint(50, 150), score)] * 4
    [shift] = changes(write_run(run, records))["shifts"]
    assert (shift["measure"], shift["step"]) == ("score", 140)
    assert (shift["before"], shift["after"]) == pytest.approx((0.3, 0.8), abs=0.05)
