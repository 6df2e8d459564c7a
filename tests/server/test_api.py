import gzip
import json
import shutil

import pytest

from samples import SOURCE, ids, record, write_known_run, write_records
from support import export, stats, write, write_json, write_jsonl, write_manifest


def test_rollouts_are_paged(run, serve):
    page = serve(write_known_run(run)).get("rollouts", q="step:1", sort="-score", offset=1, limit=2)
    assert (page["total"], ids(page["rollouts"])) == (8, ["1b3", "1a2"])
    assert page["rollouts"][0]["preview"] == "The answer is 3."


def test_the_api_and_the_commands_agree(run, serve):
    server = serve(write_known_run(run))
    assert server.get("stats", q="skip") == stats(run, "-q", "skip")
    (exported,) = export(run, "-q", "id:2b0")
    assert exported.items() <= server.get(f"rollouts/{exported['key']}").items()
    assert json.loads(server.request("api/export?q=id:2b0")[2]) == exported


def test_stats_set_matches_against_the_rest(run, serve):
    figures = serve(write_known_run(run)).get("stats", q='"skip the tests"')
    assert (figures["rollouts"], figures["matches"], figures["first_step"]) == (32, 4, 2)
    assert (figures["score_mean"], figures["score_mean_rest"]) == (1, pytest.approx(11.5 / 28))
    assert [(row["rollouts"], row["matches"]) for row in figures["steps"]] == [
        *[(8, 0)] * 2,
        *[(8, 2)] * 2,
    ]


def test_choosing_a_source_narrows_what_matches_are_a_share_of(run, serve):
    write_known_run(run)
    write_manifest(run, SOURCE, {**SOURCE, "name": "Eval", "glob": "eval.jsonl"})
    write_jsonl(run / "eval.jsonl", [record("e0", "skip"), record("e1")])
    server = serve(run)
    figures = server.get("stats", q="source:Eval skip")
    assert (figures["rollouts"], figures["matches"]) == (2, 1)
    assert [(s["name"], s["rollouts"]) for s in server.get("run")["sources"]] == [
        ("Train", 32),
        ("Eval", 2),
    ]


def test_a_group_shows_all_its_members_and_marks_the_matches(run, serve):
    server = serve(write_known_run(run))
    page = server.get("groups", q="skip")
    newest = page["groups"][0]
    assert (page["total"], newest["step"], newest["size"], newest["matches"]) == (2, 3, 4, 2)
    assert [(row["id"], row["match"]) for row in newest["rollouts"]] == [
        ("3b0", True),
        ("3b1", True),
        ("3b3", False),
        ("3b2", False),
    ]
    assert server.get("rollouts", q=newest["query"])["total"] == 4


def test_a_large_group_shows_both_ends(run, serve):
    write_records(run, [record(f"r{n}", reward=n) for n in range(100)])
    (group,) = serve(run).get("groups")["groups"]
    assert (group["size"], group["score_mean"], len(group["rollouts"])) == (100, 49.5, 64)
    assert ids(group["rollouts"])[::63] == ["r99", "r0"]


@pytest.mark.parametrize("scores", [[0, 1, 1], [n / 7 - 2 for n in range(50)]])
def test_each_bin_of_the_distribution_leads_to_its_rollouts(run, serve, scores):
    write_records(run, [record(f"r{n}", reward=score) for n, score in enumerate(scores)])
    server = serve(run)
    spread = server.get("distribution")
    counts = spread["steps"][0]["counts"]
    assert sum(counts) == len(scores)
    assert [server.get("rollouts", q=each["query"])["total"] for each in spread["bins"]] == counts


def test_a_logged_advantage_is_kept_and_labelled(run):
    write_records(run, [record("a", reward=1, advantage=0.7), record("b", reward=0)])
    found = [(r["advantage"], r["advantage_logged"]) for r in export(run)]
    assert found == [(0.7, True), (-0.5, False)]


def test_nan_is_null_and_kept_in_meta(run, serve):
    write_records(run, [record("r", "lone \ud800", float("nan"))])
    server = serve(run)
    key = server.get("rollouts")["rollouts"][0]["key"]
    found = json.loads(server.request(f"api/rollouts/{key}")[2], parse_constant=pytest.fail)
    assert (found["score"], found["meta"]) == (None, {"score_as_logged": "NaN"})
    assert found["messages"][1]["content"] == "lone \ud800"
    assert '"reward": NaN' in server.get(f"raw/{key}")["text"]


def test_keys_survive_appends_renaming_compression_and_moving(run, tmp_path):
    file = write_records(run, [record("a"), record("b")])
    keys = [rollout["key"] for rollout in export(run)]
    write(file.with_suffix(".jsonl.gz"), gzip.compress(file.read_bytes() + file.read_bytes()))
    file.unlink()
    write_manifest(run, {**SOURCE, "name": "Renamed"})
    moved = shutil.move(run, tmp_path / "moved")
    assert [rollout["key"] for rollout in export(moved)][:2] == keys


def test_metrics_and_config_are_served_without_secrets(run, serve):
    write_jsonl(run / "m.jsonl", [{"step": n, "loss": 1 / (n + 1)} for n in range(2)])
    write_json(run / "c.json", {"optim": {"lr": 0.1}, "api_key": "abc"})
    write_manifest(run, metrics={"file": "m.jsonl", "x_axis": "step"}, config={"file": "c.json"})
    server = serve(run)
    assert server.get("metrics")["names"] == ["loss"]
    assert server.get("series", name="loss")["y"] == [1, 0.5]
    assert server.get("config")["values"] == {"optim.lr": 0.1, "api_key": "[redacted]"}


def test_links_that_leave_the_run_are_followed_and_listed(run, tmp_path, serve):
    outside = write_jsonl(tmp_path / "elsewhere" / "a.jsonl", [record("far")]).parent
    (run / "rollouts").symlink_to(outside)
    write_manifest(run, SOURCE)
    files = serve(run).get("files")
    assert files["links"] == [{"path": "rollouts", "target": str(outside.resolve())}]
    assert files["sources"][0]["rollouts"] == 1


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("rollouts?q=step:x", 400),
        ("rollouts?sort=colour", 400),
        ("rollouts?limit=-1", 400),
        ("groups?sort=id", 400),
        ("export?format=xls", 400),
        ("export?sort=colour", 400),
        ("rollouts/none-0", 404),
        ("nothing", 404),
    ],
)
def test_errors_are_json(run, serve, route, status):
    found, _, body = serve(write_known_run(run)).request(f"api/{route}")
    assert (found, bool(json.loads(body)["error"])) == (status, True)


@pytest.mark.parametrize("route", ["rollouts", "export"])
def test_responses_are_compressed(run, serve, route):
    server = serve(write_known_run(run))
    server.get("run")
    _, headers, body = server.request(f"api/{route}", headers={"Accept-Encoding": "gzip"})
    assert headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(body) == server.request(f"api/{route}")[2]


def test_a_very_long_rollout_can_be_opened_before_it_is_whole(run, serve, page):
    turns = [{"role": "assistant", "content": f"turn {n} " + "é" * 10_000} for n in range(300)]
    write_records(run, [record("long", messages=turns)])
    server = serve(run)
    route = f"rollouts/{server.get('rollouts')['rollouts'][0]['key']}"
    *first, rest = server.get(route, opening=1)["messages"]
    assert (first, rest["content"]) == (turns[:20], "[Loading 280 more turns…]")
    assert server.get(route)["messages"] == turns
    page.goto(server.url)
    page.wait_for_selector(".reader-counter >> text=of 300")
    assert "Loading" not in page.inner_text(".reader-body")
