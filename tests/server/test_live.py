import gzip
import json
import os

from samples import SOURCE, ids, record, step_records, write_known_run, write_records, write_steps
from support import eventually, jsonl, write, write_json, write_jsonl, write_manifest


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def settles_on(server, expected, query=""):
    eventually(lambda: ids(server.get("rollouts", q=query)["rollouts"]) == expected)


def test_appended_lines_appear_and_a_half_written_one_waits(run, serve):
    file = write_records(run, [record("a", "needle", 1.0)])
    server = serve(run)
    settles_on(server, ["a"], "needle")
    line = json.dumps(record("b", "needle", 0.0))
    append(file, line[:30])
    (problem,) = eventually(lambda: server.get("stats")["problems"])
    assert (problem["line"], problem["waiting"]) == (2, True)
    append(file, line[30:])
    settles_on(server, ["a", "b"], "needle")
    append(file, "\n" + jsonl([record("c", reward=0.5)]))
    settles_on(server, ["a", "b", "c"])
    assert [row["advantage"] for row in server.get("rollouts")["rollouts"]] == [0.5, -0.5, 0]
    assert server.get("stats")["problems"] == []


def test_only_what_is_new_is_read(run, serve):
    padding = "x" * 10_000
    file = write_records(run, [record(name, padding) for name in ("first", "AAAAA", "third")])
    server = serve(run)
    settles_on(server, ["first", "AAAAA", "third"])
    with file.open("r+b") as stream:  # a change that only a second reading would see
        stream.write(
            file.read_bytes().replace(b"AAAAA", b"BBBBB") + jsonl([record("new")]).encode()
        )
    settles_on(server, ["first", "AAAAA", "third", "new"])


def test_a_resumed_run_leaves_nothing_stale_or_doubled(run, serve):
    file = write_records(run, [record("a"), record("b"), record("c")])
    later = write_records(run, [record("z")], "step_1")
    server = serve(run)
    settles_on(server, ["a", "b", "c", "z"], "answer")
    write_jsonl(file, [record("a")])
    settles_on(server, ["a", "z"], "answer")
    write_jsonl(file, [record(name, "Again.") for name in "vwxy"])
    later.unlink()
    settles_on(server, list("vwxy"))
    settles_on(server, [], "answer")


def test_a_file_that_gets_compressed_counts_once(run, serve):
    file = write_records(run, [record("a")])
    server = serve(run)
    settles_on(server, ["a"])
    write(file.with_suffix(".jsonl.gz"), gzip.compress(jsonl([record("a"), record("b")]).encode()))
    file.unlink()
    settles_on(server, ["a", "b"])


def test_changes_made_while_stopped_are_seen(run, serve):
    with serve(write_known_run(run)) as server:
        assert server.get("rollouts")["total"] == 32
    (run / "rollouts" / "step_0.jsonl").unlink()
    append(run / "rollouts" / "step_3.jsonl", jsonl([record("late")]))
    assert serve(run).get("rollouts")["total"] == 25


def test_new_steps_and_metrics_appear(run, serve):
    metrics = write_jsonl(run / "metrics.jsonl", [{"step": 0, "loss": 2}])
    write_manifest(write_steps(run, 1), SOURCE, metrics={"file": "metrics.jsonl"})
    server = serve(run)
    assert server.get("series", name="loss")["y"] == [2]
    version = server.get("run")["version"]
    append(metrics, jsonl([{"step": 1, "loss": 1}]))
    eventually(lambda: server.get("run")["version"] != version)
    assert server.get("series", name="loss")["y"] == [2, 1]
    write_jsonl(run / "rollouts" / "step_1.jsonl", step_records(1))
    eventually(lambda: server.get("run")["rollouts"] == 16)
    assert server.get("run")["live"]


def test_a_finished_run_is_not_live_for_a_new_file_beside_it(run, serve):
    for path in write_known_run(run).rglob("*"):
        os.utime(path, (1e9, 1e9))
    write(run / "rollout-notes.jsonl", "")
    server = serve(run)
    assert server.get("run")["rollouts"] == 32
    assert not server.get("run")["live"]


def test_an_edited_manifest_takes_effect_and_a_broken_one_is_reported(run, serve):
    server = serve(write_known_run(run))
    assert server.get("run")["score_range"] == [0, 1]
    write(run / "run.json", '{"rollout_sources": [\n,]}')
    assert "run.json, line 2" in eventually(lambda: server.get("run")["error"])
    assert server.get("rollouts")["total"] == 32
    write_manifest(run, {**SOURCE, "fields": {**SOURCE["fields"], "score": "level"}})
    eventually(lambda: server.get("run")["score_range"] == [0, 3])
    assert (server.get("run")["error"], server.get("rollouts")["total"]) == (None, 32)


def test_serve_finds_a_source_in_a_directory_that_started_empty(run, serve):
    server = serve(run)
    assert server.get("run")["sources"] == []
    write_steps(run)
    eventually(lambda: server.get("run")["rollouts"] == 32)
    assert sorted(path.name for path in run.iterdir()) == ["rollouts"]


def test_new_files_that_an_obeyed_manifest_lacks_are_pointed_out(run, serve):
    server = serve(write_known_run(run))
    server.get("run")
    write_jsonl(run / "evals" / "late.jsonl", [record("e")])
    eventually(lambda: server.get("run")["uncovered"] == ["evals/late.jsonl"])


def test_ignored_files_without_an_extension_hide_no_new_file(run, serve):
    manifest = json.loads((write_known_run(run) / "run.json").read_text())
    write_json(run / "run.json", manifest | {"ignored": [{"path": "*", "reason": "no records"}]})
    server = serve(run)
    server.get("run")
    write_jsonl(run / "late.jsonl", [record("e")])
    eventually(lambda: server.get("run")["uncovered"] == ["late.jsonl"])
