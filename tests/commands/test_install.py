import json
import os
import shutil
import socket
import subprocess
import sys

import pytest

from rollout_dashboard import install
from samples import record, write_steps
from support import Server, dash, detect, export, write, write_json, write_jsonl

COPIED = {"dashboard.py", "index.html", "detail.html", "style.css", "renderers.js"}


def snapshot(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def launched(directory, **options):
    return Server([sys.executable, "-I", "-S", directory / "dashboard.py"], **options)


def test_the_copy_stands_alone_after_a_move(run, tmp_path):
    assert "python dashboard.py" in dash("detect", write_steps(run)).stdout.replace("3", "")
    assert {path.name for path in run.iterdir()} == COPIED | {
        *("run.json", "dashboard_lib", "CUSTOMIZATION.md", "rollouts")
    }
    moved = shutil.move(run, tmp_path / "moved here")
    with launched(moved, cwd="/") as server:
        assert server.get("rollouts", q="skip")["total"] == 4
        assert b"<html" in server.request("")[2]


def test_the_users_own_modules_cannot_break_the_launcher(run):
    dash("detect", write_steps(run))
    for name in "json", "random", "pathlib", "sqlite3", "re", "queue":
        write(run / f"{name}.py", "raise SystemExit('the run was imported')")
    with Server([sys.executable, "dashboard.py"], cwd=run) as server:
        assert server.get("rollouts", q="skip")["total"] == 4


def test_report_only_writes_nothing(run):
    before = snapshot(write_steps(run))
    assert str(run / "rollouts") in dash("detect", run, "--report-only").stdout
    assert snapshot(run) == before


def test_detecting_again_refreshes_what_is_ours(run):
    dash("detect", write_steps(run))
    write_jsonl(run / "eval" / "samples.jsonl", [record(f"e{n}") for n in range(3)])
    assert len(export(run)) == 35
    (run / "style.css").unlink()
    done = dash("detect", run, "--json")
    assert (len(json.loads(done.stdout)["rollout_sources"]), done.stderr) == (2, "")
    assert (run / "style.css").exists()


def test_edits_are_kept_and_obeyed_until_forced(run):
    manifest = detect(write_steps(run))
    manifest["rollout_sources"][0]["fields"]["score"] = "level"
    write_json(run / "run.json", manifest)
    write(run / "style.css", "mine")
    warnings = dash("detect", run).stderr
    assert "Kept your edited run.json" in warnings
    assert "Kept your edited style.css" in warnings
    assert export(run, "--sort", "-score")[0]["score"] == 3
    write(run / "style.css.bak", "an older backup")
    dash("detect", run, "--force")
    assert export(run, "--sort", "-score")[0]["score"] == 1
    assert json.loads((run / "run.json.bak").read_text()) == manifest
    backups = [(run / name).read_text() for name in ("style.css.bak", "style.css.bak1")]
    assert backups == ["an older backup", "mine"]


def test_a_manifest_with_a_slip_is_kept_and_explained(run):
    write(write_steps(run) / "run.json", '{"rollout_sources": [\n}')
    assert "run.json, line 2" in dash("detect", run, expect=1).stderr
    assert (run / "run.json").read_text() == '{"rollout_sources": [\n}'


@pytest.mark.parametrize("name", ["run.json", "index.html", "dashboard.py", "dashboard_lib/a.py"])
def test_a_foreign_file_is_untouched_even_by_force(run, tmp_path, name):
    write(write_steps(run) / name, '{"theirs": 1}')
    before = snapshot(run)
    for _ in range(2):
        assert "rollout-dashboard/" in dash("detect", run, "--force").stderr
    assert before.items() <= snapshot(run).items()
    with launched(shutil.move(run, tmp_path / "moved") / "rollout-dashboard") as server:
        assert server.get("rollouts")["total"] == 32


def test_out_leaves_the_run_alone(run, tmp_path):
    before = snapshot(write_steps(run))
    dash("detect", run, "--out", tmp_path / "out")
    with launched(tmp_path / "out") as server:
        key = server.get("rollouts")["rollouts"][0]["key"]
        assert server.post("notes", {"key": key, "starred": True})[0] == 200
    assert snapshot(run) == before
    assert (tmp_path / "out" / "rollout-notes.jsonl").exists()


def test_an_unwritable_place_points_to_out_and_serve(run, tmp_path):
    blocked = write(tmp_path / "a-file", "") / "inside"
    message = dash("detect", write_steps(run), "--out", blocked, expect=1).stderr
    assert "--out" in message
    assert "rollout-dash serve" in message


@pytest.mark.parametrize("writes", [0, 1, 2, 30])
def test_a_detection_killed_part_way_is_finished_by_the_next(run, writes):
    script = (
        "import os, sys; from rollout_dashboard.cli import main; left = [int(sys.argv[2])]\n"
        "def replace(a, b, real=os.replace):\n"
        "    left[0] -= 1\n"
        "    real(a, b) if left[0] >= 0 else os._exit(9)\n"
        "os.replace = replace; main(['detect', sys.argv[1]])"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, write_steps(run), str(writes)]
    assert subprocess.run(command, env=environment).returncode == 9
    assert dash("detect", run).stderr == ""
    with launched(run) as server:
        assert server.get("rollouts")["total"] == 32


def test_an_upgrade_removes_our_old_files_and_no_others(run, tmp_path):
    dash("detect", write_steps(run))
    receipt = run / "dashboard_lib" / "installed.json"
    names = "dashboard_lib/old.py", "data.txt", "../outside.txt", "dashboard_lib/../../far.txt"
    files = [write(run / name, "old") for name in names]
    listed = {name: [install._hash(b"old")] for name in names}
    write_json(receipt, json.loads(receipt.read_text()) | listed)
    dash("detect", run)
    assert [file.exists() for file in files] == [False, True, True, True]


def test_an_explicit_port_that_is_taken_is_an_error(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = dash("serve", run, "--port", taken.getsockname()[1], expect=1)
    assert "is in use" in done.stderr


def test_a_default_port_that_is_taken_gives_way_to_the_next(monkeypatch):
    from rollout_dashboard.renderer.dashboard_lib.server import launch

    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(launch, "DEFAULT_PORT", taken.getsockname()[1])
        with launch._bind("127.0.0.1", None, object) as server:
            assert server.server_address[1] > launch.DEFAULT_PORT


def test_an_old_python_gets_one_line(run):
    dash("detect", write_steps(run))
    script = "import runpy, sys; sys.hexversion = 0x030809F0\n"
    script += "runpy.run_path(sys.argv[1], run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script, run / "dashboard.py"], capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"needs Python 3.10" in done.stderr
