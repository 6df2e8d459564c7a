"""Logs whose siblings have no label, and are each ended by a line such as their reward."""

import io
import itertools

import pytest
from playwright.sync_api import expect

from files.panel_steps import choose, choose_rare, press, save
from rollout_dashboard.renderer.dashboard_lib.files.text_log import reader
from rollout_dashboard.renderer.dashboard_lib.files.text_log.split import split_of
from support import eventually, export, write, write_manifest

SPLIT = {
    "start": ["[batch 1]"],
    "labels": ["gold is 1", "mark is 1", "cut off? False"],
    "one_line": ["gold is 1"],
    "ends_sibling": ["mark is 1", "cut off? False"],
    "end": ["sampling done"],
    "text": True,
}
FIELDS = {"content_prompt": "text", "content_completion": "sibling", "score": "mark is"}
SOURCE = {"name": "job", "file": "job.log", "format": "prompt_completion"}


def reply(n, k):
    return f"Try {k} at sum {n}.\n\nIt gives {n + k}."


def batch(n):
    siblings = (f"{reply(n, k)}\nmark is {k / 2}\ncut off? {k == 2}\n" for k in range(3))
    opening = f"[batch {n}]\nWhat is sum {n}?\ngold is {n}\nwarming up\nsampling done\n"
    return opening + "".join(siblings) + "took 3 s\n"


LOG = "".join(map(batch, range(4)))
EXPECTED = [(f"What is sum {n}?", reply(n, k), k / 2) for n in range(4) for k in range(3)]


def rollouts(run):
    return [(*(m["content"] for m in r["messages"]), r["score"]) for r in export(run)]


def records(log, first=0, stop=None, **split):
    stream = io.BytesIO(log.encode())
    stream.seek(first)
    return list(reader.LogReader(stream, split_of(split), first, stop))


def test_siblings_are_marked_in_the_panel(run, page, serve):
    write(run / "job.log", LOG)
    write_manifest(run, SOURCE | {"text_log": {}, "fields": {"content_completion": "text"}})
    page.goto(serve(run).url + "#view=files&source=job")
    press(page, "Log lines")
    choose(page, "Line 1", "Starts a sample")
    choose(page, "Line 3", "Labels a one-line value")
    choose(page, "Line 5", "Ends the text above")
    choose_rare(page, 9, "Ends each sibling")
    choose(page, "Line 10", "Ends each sibling")
    expect(page.get_by_label("Line 14", exact=True)).to_have_value("sibling end")
    press(page, "Fields")
    choose(page, "Use text as", "Prompt")
    choose(page, "Use mark is as", "Score")
    save(page)
    assert rollouts(run) == EXPECTED
    assert [r["meta"]["cut off"] for r in export(run)[:3]] == [False, False, True]


def test_a_score_under_each_text_needs_no_other_mark(run, page, serve):
    write(run / "job.log", "".join(f"{reply(n, 0)}\nScore: {n}\n" for n in range(3)))
    write_manifest(run, ignored=[{"path": "job.log"}])
    page.goto(serve(run).url + "#view=files&file=job.log")
    choose_rare(page, 4, "Ends each sibling")
    press(page, "Fields")
    choose(page, "Use Score as", "Score")
    save(page)
    assert rollouts(run) == [(reply(n, 0), n) for n in range(3)]


@pytest.mark.parametrize("start", [SPLIT["start"], []])
def test_a_live_log_is_searched_and_keeps_its_keys(run, serve, start):
    cut = LOG.index("It gives 3.", LOG.index("Try 1 at sum 2"))
    path = write(run / "job.log", LOG[:cut])
    write_manifest(run, SOURCE | {"text_log": SPLIT | {"start": start}, "fields": FIELDS})
    server = serve(run)
    before = {row["key"] for row in server.get("rollouts", limit=99)["rollouts"]}
    assert len(before) == 7
    with open(path, "a", newline="") as out:
        out.write(LOG[cut:])
    eventually(lambda: server.get("stats")["scored"] == 12)
    assert before < {row["key"] for row in server.get("rollouts", limit=99)["rollouts"]}
    (hit,) = server.get("rollouts", q='"Try 1 at sum 2"')["rollouts"]
    assert hit["score"] == 0.5
    assert server.get(f"raw/{hit['key']}")["log"]["after"].startswith(reply(2, 1))


def test_any_division_into_ranges_reads_the_same():
    whole = records(LOG, **SPLIT)
    for cut in itertools.accumulate(map(len, LOG.splitlines(keepends=True))):
        parts = records(LOG, 0, cut, **SPLIT) + records(LOG, cut, **SPLIT)
        assert [(r.position, r.value) for r in parts] == [(r.position, r.value) for r in whole]


ASKED = {"start": ["Q:"], "labels": ["Q:", "R:"]}
LAYOUTS = {
    "a prompt's first line": (
        "Q: why\na\n\nb\nR: 1\n  c\nR: 0\n",
        ASKED,
        [{"Q": "why", "sibling": "a\n\nb", "R": 1}, {"Q": "why", "sibling": "  c", "R": 0}],
    ),
    "a prompt that a line ends": (
        "Q: why\nso\n=====\na\n=====\nR: 1\n",
        ASKED | {"end": ["====="]},
        [{"Q": "why\nso", "sibling": "a", "R": 1}],
    ),
    "a prompt in a tag": (
        "<q>why\nso</q>\na\nR: 1\n",
        {"start": ["<q>"], "labels": ["<q>", "R:"]},
        [{"q": "why\nso", "sibling": "a", "R": 1}],
    ),
    "a prompt that is the start": (
        "Why?\na\nR: 1\nHow?\nb\nR: 0\n",
        {"start": ["{line}?"], "text": True},
        [{"text": "Why?", "sibling": "a", "R": 1}, {"text": "How?", "sibling": "b", "R": 0}],
    ),
    "an empty sibling": (
        "a\nR: 1\nR: 0\nunfinished\n",
        {},
        [{"sibling": "a", "R": 1}, {"sibling": "", "R": 0}],
    ),
    "a rule, and a list of rewards": (
        "Q: why\na\n~~~~~\nb\n~~~~~\nAll: [1, 0]\n",
        {"start": ["Q:"], "labels": ["Q:", "~~~~~", "All:"], "one_line": ["All:"]}
        | {"ends_sibling": ["~~~~~"]},
        [{"Q": "why", "sibling": "a", "All": 1}, {"Q": "why", "sibling": "b", "All": 0}],
    ),
    "a number alone": (
        "a\n0.5\nb\n-1\n",
        {"labels": ["0{end}"], "ends_sibling": ["0{end}"]},
        [{"sibling": "a", "end": 0.5}, {"sibling": "b", "end": -1}],
    ),
    "a model's short rule": (
        "---\na\n---\nb\n---\nR: 1\n",
        {"end": ["---"]},
        [{"sibling": "a\n---\nb", "R": 1}],
    ),
    "values above and below": (
        "N: 1\na\nR: 1\nT: 5\nN: 2\nb\nR: 0\nT: 6\n",
        {"labels": ["N:", "R:", "T:"], "one_line": ["N:", "T:"], "repeated": ["N:", "T:"]},
        [{"N": 1, "sibling": "a", "R": 1, "T": 5}, {"N": 2, "sibling": "b", "R": 0, "T": 6}],
    ),
    "a label that only the script's later output has": (
        "Q: why\na\nR: 1\nSlow: 9\n",
        ASKED | {"labels": ["Q:", "Slow:", "R:"]},
        [{"Q": "why", "sibling": "a", "R": 1}],
    ),
    "steps and a library's message": (
        "a\nR: 1\nstep 5\nwandb: synced\nb\nR: 0\n",
        {"step": "step {step}"},
        [{"sibling": "a", "R": 1}, {"step": 5, "sibling": "b", "R": 0}],
    ),
    "steps below": (
        "a\nR: 1\nstep 5\nb\nR: 0\n",
        {"step": "step {step}", "step_is_below": True},
        [{"step": 5, "sibling": "a", "R": 1}, {"sibling": "b", "R": 0}],
    ),
    "a logger's messages": (
        "".join(f"2024-01-02 03:04:05,678 - INFO - {m}\n" for m in ("ready", "a\nb", "R: 1")),
        {"timestamps": "messages"},
        [{"sibling": "a\nb", "R": 1}],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_text_gets_the_values_under_it(name):
    log, split, expected = LAYOUTS[name]
    found = records(log, **{"labels": ["R:"], "ends_sibling": ["R:"]} | split)
    assert [record.value for record in found] == expected


@pytest.mark.parametrize(
    ("split", "message"), [({"labels": []}, "not in `labels`"), ({"each": "line"}, "with `each`")]
)
def test_a_mistake_is_named(split, message):
    with pytest.raises(ValueError, match=message):
        split_of({"labels": ["R:"], "ends_sibling": ["R:"]} | split)


def test_a_log_with_no_extension_is_read_like_one_that_has_it(run, page, serve):
    write(run / "job.log", "".join(map(batch, (0, 1))))
    write(run / "job_2", "".join(map(batch, (2, 3))))
    write_manifest(run, SOURCE | {"text_log": SPLIT, "fields": FIELDS}, ignored=[{"path": "job_2"}])
    page.goto(serve(run).url + "#view=files&file=job_2")
    press(page, "Read it like job")
    save(page)
    assert sorted(rollouts(run)) == EXPECTED
