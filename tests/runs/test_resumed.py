import gzip
import random

import pytest

from runs.logs import SOURCE, describe, opened, rows
from support import dash, eventually, jsonl, write, write_jsonl

OLD = rows(range(8), "abandoned", 0.0)
KEPT = rows(range(5), "first", 0.0)
LEFT = rows(range(5, 8), "abandoned", 0.0)
NEW = rows(range(5, 12), "second", 1.0)


def jittered(records, reach=12):
    rng = random.Random(0)
    places = sorted(range(len(records)), key=lambda n: n + rng.uniform(0, reach))
    return [records[place] for place in places]


RESUMED = {
    "in one file": {"a.jsonl": KEPT + LEFT + NEW},
    "after dying within a step": {"a.jsonl": KEPT + LEFT[:-3] + NEW},
    "not yet as far as before": {"a.jsonl": KEPT + LEFT + NEW[:8]},
    "with other prompts": {"a.jsonl": KEPT + LEFT + rows(range(5, 12), "second", 1.0, "cats")},
    "twice from one checkpoint": {"a.jsonl": KEPT + LEFT + LEFT[:16] + NEW},
    "again and again, two steps on": {"a.jsonl": KEPT + LEFT[:16] * 12 + NEW},
    "from the start": {"a.jsonl": OLD + rows(range(12), "second", 1.0)},
    "within the last step": {"a.jsonl": KEPT + LEFT[:8] + NEW},
    "in a new file": {"a_0901.jsonl": KEPT + LEFT, "a_0902.jsonl": NEW},
    "in a new file that sorts first": {"a.jsonl": NEW, "a.old.jsonl": KEPT + LEFT},
    "beside the gzipped log": {"a.jsonl.gz": KEPT + LEFT, "a.jsonl": NEW[:8]},
    "from the start, beside the gzipped log": {
        "a.jsonl.gz": OLD,
        "a.jsonl": rows(range(12), "second", 1.0),
    },
    "by each rank": {f"rank{n}.jsonl": (KEPT + LEFT + NEW)[n::2] for n in range(2)},
    "by each rank in new files": {
        f"rank{n}_{day}.jsonl": log[n::4]
        for n in range(4)
        for day, log in ((1, KEPT + LEFT), (2, NEW))
    },
    "while steps interleave": {
        "a.jsonl": jittered(rows(range(20), "first", 0.0) + rows(range(20, 30), "abandoned", 0.0))
        + jittered(rows(range(20, 40), "second", 1.0))
    },
}
WHOLE = rows(range(12))
SPARSE = random.Random(0).sample(rows(range(300))[::2], 300)
NOT_RESUMED = {
    "asynchronous steps": {"a.jsonl": jittered(rows(range(40)), 30)},
    "whole steps out of order": {"a.jsonl": rows([0, 1, 2, 4, 3, 5, 8, 6, 7, 9])},
    "a late group": {"a.jsonl": WHOLE[:36] + WHOLE[40:64] + WHOLE[36:40] + WHOLE[64:]},
    "a late group at the end": {"a.jsonl": WHOLE[:36] + WHOLE[40:] + WHOLE[36:40]},
    "shuffled": {"a.jsonl": jittered(WHOLE, 1000)},
    "shuffled, with few rollouts a step": {"a.jsonl": SPARSE},
    "ranks in turn": {"a.jsonl": WHOLE[::2] + WHOLE[1::2]},
    "ranks flushing in turn": {
        "a.jsonl": [r for at in (0, 32, 64) for n in (0, 1) for r in WHOLE[at + n : at + 32 : 2]]
    },
    "ranks in files, one ahead": {"rank0.jsonl": WHOLE[:-8:2], "rank1.jsonl": WHOLE[1::2]},
    "a worker that joins late": {"worker0.jsonl": WHOLE, "worker1.jsonl": rows(range(5, 13))},
    "epochs": {"a.jsonl": WHOLE + WHOLE + WHOLE[:40]},
    "tasks of different lengths": {"a.jsonl": rows(range(5)) + rows(range(12), topic="cats")},
    "tasks that start at different steps": {
        "a.jsonl": rows(range(8), env="math") + rows(range(4, 12), env="code")
    },
    "a step split by rotation": {"a.jsonl.gz": WHOLE[:44], "a.jsonl": WHOLE[44:]},
    "one larger step": {"a.jsonl": WHOLE[:40] + rows([4], topic="cats") + WHOLE[40:]},
}


def write_logs(run, files):
    for name, records in files.items():
        data = jsonl(records).encode()
        write(run / name, gzip.compress(data) if name.endswith(".gz") else data)
    describe(run)


@pytest.fixture(scope="module")
def every_case(tmp_path_factory):
    """One run with a source for each case, indexed once."""
    run, cases = tmp_path_factory.mktemp("cases"), RESUMED | NOT_RESUMED
    for name, files in cases.items():
        write_logs(run / name, files)
    describe(run, *(SOURCE | {"name": name, "glob": f"{name}/*.jsonl"} for name in cases))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        with opened(run) as shown:
            yield shown


def texts_of(files):
    return sorted(record["completion"] for records in files.values() for record in records)


@pytest.mark.parametrize("name", RESUMED)
def test_attempts_are_told_apart(every_case, name):
    source, texts = f'source:"{name}"', texts_of(RESUMED[name])
    abandoned = [text for text in texts if "abandoned" in text]
    assert every_case.texts(source) == texts
    assert every_case.texts(f"{source} is:abandoned") == abandoned
    assert not any(rollout["advantage"] for rollout in every_case.rollouts(source))
    figures = every_case.ask("stats", q=source)
    assert sum(r["abandoned"] for r in figures["resumes"] if r["source"] == name) == len(abandoned)
    assert {step["score_mean"] for step in figures["steps"]} <= {0.0, 1.0}


@pytest.mark.parametrize("name", NOT_RESUMED)
def test_other_ways_of_going_back_are_no_resume(every_case, name):
    assert every_case.texts(f'source:"{name}" -is:abandoned') == texts_of(NOT_RESUMED[name])
    assert name not in [resume["source"] for resume in every_case.ask("stats")["resumes"]]


def test_attempts_that_span_chunks(run):
    padded = [record | {"padding": "x" * 100_000} for record in KEPT + LEFT + NEW]
    write_logs(run, {"a.jsonl": padded})
    with opened(run) as shown:
        assert shown.texts("is:abandoned") == sorted(r["completion"] for r in LEFT)


def test_stats_says_so(run):
    write_logs(run, RESUMED["in one file"])
    done = dash("stats", run)
    assert "resumed from step 5 after reaching step 7" in done.stdout + done.stderr


def test_marks_follow_a_live_run_and_go_with_the_abandoned_lines(run, serve):
    write_logs(run, {"a.jsonl": KEPT + LEFT})
    server = serve(run)
    assert server.get("run")["resumes"] == []
    with (run / "a.jsonl").open("a") as log:
        log.write(jsonl(NEW))
    eventually(lambda: server.get("rollouts", q="is:abandoned")["total"] == len(LEFT))
    write_jsonl(run / "a.jsonl", KEPT + NEW)
    eventually(lambda: server.get("run")["rollouts"] == len(KEPT + NEW))
    assert server.get("run")["resumes"] == []
    assert server.get("rollouts", q="is:abandoned")["total"] == 0


def test_a_compressed_copy_counts_once_and_an_older_log_keeps_the_new_ones_keys(run):
    write_logs(run, {"a.jsonl": NEW})
    describe(run, SOURCE | {"glob": "a.jsonl"})
    with opened(run) as shown:
        before = {r["key"]: r["messages"] for r in shown.rollouts()}
    for packed, extra in (NEW[:20], 0), (KEPT, len(KEPT)):
        write(run / "a.jsonl.gz", gzip.compress(jsonl(packed).encode()))
        with opened(run) as shown:
            after = {r["key"]: r["messages"] for r in shown.rollouts()}
        assert len(after) == len(before) + extra
        assert before.items() <= after.items()
