"""Exports of chosen columns, training sets, spreadsheets, and the Python API's edges."""

import csv
import io
import json
import re
import subprocess
import sys
import urllib.request

import pytest

import rollout_dashboard as rd
from columns.scored_runs import record, write_run
from support import REPOSITORY, chat, dash, export, write, write_jsonl, write_manifest


def exported(run, query="", **options):
    out = io.BytesIO()
    with rd.open_run(run) as opened:
        done = opened.export(out, query, **options)
    return out.getvalue(), done["left_out"]


def lines(run, query="", **options):
    data, left_out = exported(run, query, **options)
    return [json.loads(line) for line in data.splitlines()], left_out


def test_columns_are_flat_exact_and_the_same_in_every_format(run, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    write_run(run, (record(n, why="long " * 100, ok=n > 0) for n in range(2)))
    names = "id,step,meta.ok,meta.why,measure.answer,model_text"
    first = ["r00", 0, False, "long " * 100, "0", record(0)["completion"]]
    rows = export(run, "--columns", names)
    assert rows[0] == dict(zip(names.split(","), first, strict=True))
    dash("export", run, "--columns", names, "--out", tmp_path / "rows.parquet")
    table = parquet.read_table(tmp_path / "rows.parquet")
    assert table.to_pylist() == rows and str(table.schema.field("step").type) == "int64"
    text = exported(run, format="csv", columns=names)[0].decode()
    assert list(csv.reader(io.StringIO(text)))[:2] == [
        names.split(","),
        ["r00", "0", "false", *first[3:]],
    ]
    assert exported(run, format="md", columns="id,score")[0].endswith(b"| r01 | 1.0 |\n")


def test_the_prompt_preview_leaves_out_the_template(run):
    template = "You are a careful solver of problems. Think first, and then answer.\n" * 3
    write_run(run, [record(n, prompt=f"{template}Add {n // 4} to itself.") for n in range(32)])
    (row,) = export(run, "-q", "id:r09", "--columns", "prompt_preview")
    assert row == {"prompt_preview": "Add 2 to itself."}


def test_notes_and_own_columns_are_in_every_format(run, serve):
    parquet = pytest.importorskip("pyarrow.parquet")
    server = serve(write_run(run))
    key = server.get("rollouts")["rollouts"][0]["key"]
    server.post("notes", {"key": key, "starred": True, "add_tags": ["zebra"], "text": "Quokka"})
    with rd.open_run(run) as opened:
        opened.annotate([{"key": key, "verdict": "wombat"}])
        row = {"starred": True, "tags": "zebra", "note": "Quokka"}
        assert opened.table(list(row), sort="-starred", limit=1) == [row]
    for name in "jsonl", "csv", "md", "parquet":
        body = server.request(f"api/export?format={name}&limit=1")[2]
        text = str(parquet.read_table(io.BytesIO(body)).to_pylist() if name == "parquet" else body)
        assert all(word in text for word in ("starred", "zebra", "Quokka", "wombat")), name


def test_a_download_opens_in_excel(run, serve):
    write_run(run, [record(0, completion="=1+1 答" + "😀" * 20_000)])
    body = serve(run).request("api/export?format=csv")[2]
    (row,) = csv.DictReader(io.StringIO(body.decode("utf-8-sig"), newline=""))
    assert body.startswith(b"\xef\xbb\xbfkey,") and row["model_text"].startswith("'=1+1 答")
    assert len(row["model_text"].encode("utf-16-le")) <= 2 * 32_767
    assert row["model_text"].endswith("too long for Excel]")
    plain = exported(run, format="csv")[0].decode()
    assert plain.startswith("key,") and plain.count("😀") == 20_000


def test_sft_drops_duplicates_and_padding_and_can_keep_the_best_of_each_task(run):
    answers = [("Four.<|endoftext|>", 0.5), ("Four.", 0.5), ("", 0), ("It is 4.", 1)]
    write_run(run, (record(n, completion=c, reward=r) for n, (c, r) in enumerate(answers)))
    prompt = record(0)["prompt"]
    assert lines(run, format="sft") == (
        [{"messages": chat(prompt, "Four.")}, {"messages": chat(prompt, "It is 4.")}],
        {"duplicates": 1, "rollouts without model text": 1},
    )
    assert lines(run, format="sft", best=True)[0] == [{"messages": chat(prompt, "It is 4.")}]


def test_dpo_pairs_the_best_and_worst_sibling_where_scores_differ(run):
    rewards = [0.2, 0.9, 0.1, 0.5, 1, 1, 1, 1]
    write_run(run, (record(n, reward=reward) for n, reward in enumerate(rewards)))
    prompt, chosen = chat(record(1)["prompt"], record(1)["completion"])
    pair = {
        "prompt": [prompt],
        "chosen": [chosen],
        "rejected": chat("", record(2)["completion"])[1:],
    }
    assert lines(run, format="dpo") == ([pair], {"groups or tasks whose scores do not differ": 1})


def test_logged_pairs_keep_their_sides(run):
    write_jsonl(run / "pairs.jsonl", [{"q": "Hi?", "good": "Hello.", "bad": "Go away."}])
    fields = {"content_prompt": "q", "content_chosen": "good", "content_rejected": "bad"}
    write_manifest(run, {"format": "preference_pair", "file": "pairs.jsonl", "fields": fields})
    (pair,), _ = lines(run, format="dpo")
    assert [turns[0]["content"] for turns in pair.values()] == ["Hi?", "Hello.", "Go away."]
    assert lines(run, format="sft")[0] == [{"messages": chat("Hi?", "Hello.")}]
    (row,) = csv.DictReader(io.StringIO(exported(run, format="csv")[0].decode()))
    assert (row["chosen"], row["rejected"]) == ("Hello.", "Go away.")
    assert row["model_text"] == "[chosen]\nHello.\n\n[rejected]\nGo away."


def test_out_never_replaces_a_file_of_the_run_nor_leaves_half_a_file(run, tmp_path):
    before = (write_run(run) / "rollouts.jsonl").read_bytes()
    assert "run's own" in dash("export", run, "--out", run / "rollouts.jsonl", expect=1).stderr
    assert (run / "rollouts.jsonl").read_bytes() == before
    kept = write(tmp_path / "out.jsonl", "earlier")
    with rd.open_run(run) as opened, pytest.raises(rd.QueryError, match="Did you mean 'score'"):
        opened.export(kept, columns="scor")
    assert kept.read_text() == "earlier"


def test_the_documented_script_runs_without_a_main_guard(tmp_path):
    skipping = (
        record(n, completion=f"{n}: " + ("skip" if n % 4 == 1 else "done")) for n in range(32)
    )
    write_run(tmp_path / "runs/a", skipping)
    page = (REPOSITORY / "docs/python.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    path = f"import sys; sys.path.insert(0, {str(REPOSITORY / 'src')!r})\n"
    script = write(
        tmp_path / "script.py", path + code + "print(len(rows), len(worst), len(shares))"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("16 8 4\n", "")
    assert len((tmp_path / "honest.jsonl").read_text().splitlines()) == 8
    methods = [name for name in vars(rd.Run) if name[0] != "_" and name != "name"]
    assert [name for name in methods if f"| `{name}(" not in page] == []


def test_serve_shows_the_page_inline_until_the_run_is_closed(run, page):
    with rd.open_run(write_run(run)) as opened:
        dashboard = opened.serve()
        page.set_content(dashboard._repr_html_())
        page.frame_locator("iframe").get_by_text("the total is").first.wait_for()
        page.goto("about:blank")
    with pytest.raises(OSError):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(dashboard.url)
