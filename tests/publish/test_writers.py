import json
import subprocess
import sys
from pathlib import Path

import pytest

import rollout_dashboard
from rollout_dashboard.opening import open_run
from rollout_dashboard.publish import listing, store, writers
from rollout_dashboard.publish.disclosure import Text
from rollout_dashboard.publish.site import write_site
from rollout_dashboard.renderer.dashboard_lib.core.failure import Failure
from samples import record, write_records
from support import write

KEY = "a1b2c3d4e5f6g7h8i9j0k1l2m3"  # known for a key only by the words before it


@pytest.fixture
def keyed_run(run):
    """Three files. The last repeats the first one's key, without those words."""
    answers = f"I set api_key={KEY} first.", "Nothing here.", f"{KEY} is in /home/kim/keys."
    for step, answer in enumerate(answers):
        records = [record(f"r{step}-{n}", answer, n, step, seen=step) for n in range(2)]
        write_records(run, records, f"step_{step}")
    return run


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(listing, "SMALLEST_PART", 1)
    monkeypatch.setattr(writers, "usable_cores", lambda: 2)


def publish(run, out, progress=lambda *_: None):
    with open_run(str(run)) as opened:
        return write_site(opened, out, "", Text.FULL, progress, shard_bytes=1)


def contents(out):
    """The rows, bodies and logged values, each found as the page finds it."""
    (data,) = out.glob("data-*")
    (marker,) = out.glob("*.json")
    found = {"meta": json.loads((data / "columns" / "meta.json").read_bytes())}
    for name in "rows", "traces":
        found[name] = []
        for shard, start in enumerate(json.loads(marker.read_bytes())[name]):
            assert start == len(found[name])
            found[name] += json.loads((data / name / f"{shard}.json").read_bytes())
    return found


def test_parts_in_several_processes_make_the_same_site(keyed_run, tmp_path, request):
    alone = publish(keyed_run, tmp_path / "alone")
    request.getfixturevalue("small_parts")
    shared = publish(keyed_run, tmp_path / "shared")
    found = contents(tmp_path / "shared")
    assert found == contents(tmp_path / "alone")
    assert [values["seen"] for values in found["meta"]] == [0, 0, 1, 1, 2, 2]
    assert found["rows"][-1]["preview"] == "[redacted] is in ~/keys."
    assert (shared.credentials, shared.paths) == (alone.credentials, alone.paths) == (2, 2)
    data = tmp_path / "shared" / shared.data
    assert len(list((data / "rows").iterdir())) == 3
    assert not (data / "parts").exists()
    assert not any(KEY in file.read_text("utf-8") for file in (data / "answers").rglob("*.json"))


def test_a_writers_failure_is_reported_and_leaves_nothing(
    keyed_run, tmp_path, small_parts, monkeypatch
):
    start = writers.Writers.start

    def after_losing_a_file(*arguments):
        (keyed_run / "rollouts" / "step_1.jsonl").unlink()
        start(*arguments)

    monkeypatch.setattr(writers.Writers, "start", after_losing_a_file)
    with pytest.raises(Failure, match="rewritten while it was being published"):
        publish(keyed_run, tmp_path / "site")
    assert not list((tmp_path / "site").glob("data-*"))


def test_writers_import_neither_the_calling_script_nor_the_runs_modules(keyed_run, tmp_path):
    write(keyed_run / "pickle.py", "raise SystemExit('imported from the run')")
    script = f"""
import sys
sys.path.insert(0, {str(Path(rollout_dashboard.__file__).parent.parent)!r})
from rollout_dashboard.cli.main import main
from rollout_dashboard.publish import listing, store, writers
listing.SMALLEST_PART, listing._SHARDS_IN_PART, writers.usable_cores = 1, 0, lambda: 2
sys.path.insert(0, {str(keyed_run)!r})
print("started")
main(["publish", ".", "--out", {str(tmp_path / "site")!r}])
"""
    write(tmp_path / "unguarded.py", script)
    command = [sys.executable, tmp_path / "unguarded.py"]
    said = subprocess.check_output(command, cwd=keyed_run, text=True)
    assert said.count("started") == 1
    assert len(contents(tmp_path / "site")["traces"]) == 6


@pytest.mark.parametrize(
    "odd", ["", 'a\\n "b"\n\t\\', "\r\x00\x1f", "\x7f\u2028函😀", "\ud83d", "\0gap", "\\u0000gap"]
)
def test_a_rollout_is_encoded_as_json_would(odd):
    texts = [odd, odd + "long " * 60, "plain " * 60]
    body = {"messages": [{"role": "user", "content": text} for text in texts], "meta": {odd: odd}}
    assert json.loads(store.encoded_with_messages(body).decode()) == body
