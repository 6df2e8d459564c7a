import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from samples import ids, record, write_known_run, write_records, write_steps
from support import dash, eventually, export, write

NOTES = "rollout-notes.jsonl"


def first_key(server):
    return server.get("rollouts")["rollouts"][0]["key"]


def test_notes_can_be_queried_and_survive_detection_and_reindexing(run, serve, cache_home):
    server = serve(write_steps(run))
    key = first_key(server)
    server.post("notes", {"key": key, "starred": True, "add_tags": ["hack", "odd"]})
    _, note = server.post("notes", {"key": key, "text": "Look\nhere 函数", "remove_tags": ["odd"]})
    assert (note["starred"], note["tags"], note["text"]) == (True, ["hack"], "Look\nhere 函数")
    server.__exit__()
    dash("detect", run, "--force")
    shutil.rmtree(cache_home)
    for query in "is:starred", "tag:hack", "tag:HA*", "is:noted":
        assert ids(export(run, "-q", query)) == ["0a0"]
    assert export(run, "-q", "tag:odd") == []


def test_version_1_notes_are_read(run, serve):
    write_records(run, [record("r", "Kept.")])
    line = (
        '{"version": 1, "key": "8e42a8947aca-0", "starred": true, "text": "why?",'
        ' "add_tags": ["a"], "time": "2026-01-02T03:04:05+00:00", "excerpt": "Kept.",'
        ' "messages": 2, "text_hash": "cb50f95d3d4fcb46"}\n'
    )
    write(run / NOTES, line)
    (note,) = serve(run).get("notes")["notes"]
    assert (note["starred"], note["text"], note["tags"]) == (True, "why?", ["a"])
    assert not note["detached"]


def test_a_torn_line_costs_only_itself(run, serve):
    server = serve(write_known_run(run))
    key = first_key(server)
    server.post("notes", {"key": key, "text": "first"})
    with (run / NOTES).open("a") as file:
        file.write('{"version": 1, "key": "cut of')
    server.post("notes", {"key": key, "starred": True})
    found = server.get("notes")
    assert [(note["text"], note["starred"]) for note in found["notes"]] == [("first", True)]
    assert [(p["file"], p["line"]) for p in found["problems"]] == [(NOTES, 2)]


def test_two_servers_lose_none_of_each_others_edits(run, serve):
    servers = serve(write_known_run(run)), serve(run)
    key, _ = map(first_key, servers)

    def tag(number):
        return servers[number % 2].post("notes", {"key": key, "add_tags": [f"t{number}"]})[0]

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(tag, range(30))) == {200}
    assert [len(server.get("notes")["notes"][0]["tags"]) for server in servers] == [30, 30]


def test_a_note_detaches_when_its_text_is_rewritten_but_not_when_it_grows(run, serve):
    grown = record("r", "Original.")
    write_records(run, [grown])
    server = serve(run)
    server.post("notes", {"key": first_key(server), "starred": True})
    grown["messages"].append({"role": "assistant", "content": "More."})
    write_records(run, [grown])
    eventually(lambda: server.get("rollouts", q="More.")["total"])
    assert not server.get("notes")["notes"][0]["detached"]
    write_records(run, [record("r", "Resumed.")])
    eventually(lambda: server.get("rollouts")["rollouts"][0]["preview"] == "Resumed.")
    (note,) = server.get("notes")["notes"]
    assert (note["detached"], note["excerpt"]) == (True, "Original.")
    assert server.get("rollouts", q="is:starred")["total"] == 0


def test_a_note_is_never_written_through_a_link(run, tmp_path, serve):
    target = write(tmp_path / "precious", "mine")
    (run / NOTES).symlink_to(target)
    server = serve(write_known_run(run))
    status, body = server.post("notes", {"key": first_key(server), "starred": True})
    assert (status, target.read_text()) == (507, "mine")
    assert NOTES in body["error"]


@pytest.mark.parametrize("edit", [{"starred": "yes"}, {"add_tags": [1]}, {"key": 3}])
def test_a_malformed_edit_is_refused(run, serve, edit):
    server = serve(write_known_run(run))
    assert server.post("notes", {"key": first_key(server), **edit})[0] == 400
    assert not (run / NOTES).exists()


def test_the_file_is_readable(run, serve):
    server = serve(write_known_run(run))
    server.post("notes", {"key": first_key(server), "text": "函数"})
    text = (run / NOTES).read_text("utf-8")
    assert "函数" in text
    assert json.loads(text).items() >= {"version": 1, "id": "0a0", "step": 0}.items()
