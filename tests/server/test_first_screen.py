"""What keeps the first screen quick while the first index is still being built."""

import json
import os
import re
import sys

import pytest

from rollout_dashboard.opening import open_run
from rollout_dashboard.renderer.dashboard_lib.analysis.previews import template_of
from rollout_dashboard.renderer.dashboard_lib.runs.question import Question
from rollout_dashboard.renderer.dashboard_lib.server import first_screen, polling
from samples import record, write_records
from support import chat, eventually, write_json

TEMPLATE = "Solve this problem, and show each step of your work.\n"
FOR_EVER = 3600


def write_step(run, step, template=TEMPLATE, count=120):
    records = [
        record(f"r{step}-{n}", step=step, group=f"g{n}")
        | {"messages": chat(f"{template}{n} apples, step {step}", f"needle{step}")}
        for n in range(count)
    ]
    write_records(run, records, f"step_{step}")


def listed(opened, query="", patience=0.0):
    with opened.select(Question(patience=patience), query) as chosen:
        return chosen.count(), chosen.complete


def end_pause(opened):
    opened.index._pool.paused_until = 1.0
    opened.index._pool.wake()


@pytest.fixture
def opened(run):
    """A run whose first step is indexed."""
    write_step(run, 0)
    with open_run(str(run)) as found:
        assert listed(found, patience=FOR_EVER) == (120, True)
        yield found


def test_a_pause_holds_indexing_back_but_not_a_search(run, opened):
    opened.index.pause(FOR_EVER)
    write_step(run, 1)
    opened.refresh()
    assert eventually(lambda: listed(opened, "needle0")[0]) == 120
    assert listed(opened, patience=0.2) == (120, False)
    end_pause(opened)
    assert listed(opened, patience=FOR_EVER) == (240, True)


def test_a_pause_holds_a_long_job_that_is_under_way(run, opened):
    worker = opened.index._pool._workers[0]
    eventually(lambda: opened.index._pool._is_first_idle)
    worker.pause(FOR_EVER)  # the pool is not told, so it hands out the job
    write_json(run / "rollouts" / "step_1.jsonl", [record("a"), record("b")])
    opened.refresh()
    assert listed(opened, patience=0.5) == (120, False)
    worker.kill()  # its successor is not paused
    assert listed(opened, patience=FOR_EVER) == (122, True)


def test_a_pause_ends_by_itself_and_only_the_first_counts(run, opened):
    opened.index.pause(0.2)
    opened.index.pause(FOR_EVER)
    write_step(run, 1)
    opened.refresh()
    eventually(lambda: listed(opened) == (240, True))


@pytest.mark.parametrize("is_indexing", [True, False])
def test_the_first_screen_pauses_only_an_unfinished_index(opened, monkeypatch, is_indexing):
    pauses = []
    monkeypatch.setattr(opened.index, "pause", pauses.append)
    opened.index.expects_more = is_indexing
    answers = json.loads(re.search(">(.*)<", first_screen.first_answers(opened))[1])
    assert len(pauses) == is_indexing
    (rollout,) = (answer for route, answer in answers.items() if "opening=1" in route)
    assert rollout["template"]["prefix"] == TEMPLATE


def test_the_template_is_kept_until_the_index_is_complete(run, opened):
    def prefix():
        with opened.select(Question(patience=0)) as chosen:
            return template_of(chosen, "Train").prefix

    opened.index.expects_more = True
    assert prefix() == TEMPLATE
    other = "Here is another kind of question, to be answered briefly.\n"
    write_step(run, 0, other, count=130)
    opened.index.synchronise(opened.manifest.sources)
    eventually(lambda: listed(opened)[0] == 130)
    assert prefix() == TEMPLATE
    opened.index.expects_more = False
    assert listed(opened, patience=FOR_EVER) == (130, True)
    assert prefix() == other


@pytest.mark.skipif(sys.platform == "win32", reason="it has no niceness")
def test_the_first_worker_keeps_our_priority_and_does_a_lone_job(opened):
    first, second, *_ = opened.index._pool._workers
    assert listed(opened, "needle0", FOR_EVER) == (120, True)
    own = os.getpriority(os.PRIO_PROCESS, 0)
    assert os.getpriority(os.PRIO_PROCESS, first.ready().pid) == own
    eventually(lambda: os.getpriority(os.PRIO_PROCESS, second.ready().pid) >= min(19, own + 10))
    second.ask = None  # asking it would fail
    for word in "apples", "step", "solve":
        eventually(lambda: opened.index._pool._is_first_idle)
        assert listed(opened, word, FOR_EVER) == (120, True)


def test_the_first_worker_scans_what_another_is_slow_to_finish(opened):
    pool = opened.index._pool
    with pool.changed:  # no worker starts on the search before this ends
        assert listed(opened, "apples") == (0, False)
        (search,) = pool._searches.values()
        search.running[tuple(chunk for chunk, _ in search.waiting)] = 0
        search.waiting.clear()
    eventually(lambda: listed(opened, "apples") == (120, True))


def test_a_costly_search_that_is_asked_again_at_once_waits_longer(monkeypatch):
    clock = {"now": 100.0, "used": 0.0}
    monkeypatch.setattr(polling, "time", type("Clock", (), {}))
    polling.time.monotonic, polling.time.thread_time = lambda: clock["now"], lambda: clock["used"]

    def ask(**params):
        with polling.patience("rollouts", params) as seconds:
            clock["used"] += 0.03
        return seconds

    assert [ask(q="a"), ask(q="a"), ask(q="a", offset="50")] == pytest.approx([0.1, 0.5, 0.1])
    assert [ask(), ask()] == [0.1, 0.1]
    clock["now"] += 1
    assert ask(q="a") == 0.1
