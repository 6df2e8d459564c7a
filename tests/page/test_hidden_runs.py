"""A run that the user has hidden is gone from every view, also on a published site."""

import json

import pytest
from playwright.sync_api import expect

from compare.evaluations import answers, write_run
from static_host import hosting
from support import dash, write

NAMES = "alpha", "beta", "gamma"


@pytest.fixture
def runs(run):
    """Three evaluations. Each has tasks of its own, and a damaged line."""
    for place, name in enumerate(NAMES):
        scores = [[0, 1]] * (4 + place)
        write_run(run / name, {"seed": place}, test=answers(scores, first=100 * place))
        path = run / name / "test/all.jsonl"
        write(path, '{"torn\n' + path.read_text())
    return [run / name for name in NAMES]


def test_notes_and_their_export_leave_out_a_hidden_run(page, runs, serve, visit, download):
    server = serve(*runs)
    for name in NAMES:
        rows = server.get("rollouts", q=f"run:{name} score:1")["rollouts"]
        for row, text in zip(rows, [f"kept {name}", f"lost {name}"], strict=False):
            assert (
                server.post("notes", {"key": row["key"], "text": text, "add_tags": [name]})[0]
                == 200
            )
        path = runs[NAMES.index(name)] / "test/all.jsonl"
        write(path, path.read_text().replace(rows[1]["preview"], "Rewritten."))
    visit(server, "view=notes")
    table = page.get_by_role("table", name="Notes")
    expect(table.get_by_text("detached")).to_have_count(3)

    page.get_by_role("button", name="3 runs").click()
    page.locator(".run-list").get_by_label("alpha", exact=True).uncheck()
    page.keyboard.press("Escape")
    expect(table.locator("tbody tr")).to_have_count(4)
    expect(page.locator("main")).not_to_contain_text("alpha")
    expect(page.locator(".note-exports")).to_contain_text("Export 4 notes")
    saved = download(page.get_by_role("link", name="JSONL")).read_text().splitlines()
    notes = sorted(json.loads(line)["note"] for line in saved)
    assert notes == ["kept beta", "kept gamma", "lost beta", "lost gamma"]


def test_files_leaves_out_a_hidden_run(page, runs, serve, visit):
    server = serve(*runs)
    visit(server, "view=files")
    damaged = page.get_by_role("table", name="Could not be read").locator("tbody tr")
    expect(damaged).to_have_count(3)
    page.goto(f"{server.url}#view=files&hide=alpha")
    configs = page.get_by_role("table", name="Metrics and config").locator("tbody code")
    expect(configs).to_have_text(["beta/config.json", "gamma/config.json"])
    expect(damaged).to_have_count(2)
    expect(page.locator(".source h3")).to_have_text(["beta: test", "gamma: test"])
    expect(page.locator("main")).not_to_contain_text("alpha")


def test_a_published_site_shows_the_other_runs_one_at_a_time(page, runs, tmp_path):
    dash("publish", *runs, "--out", tmp_path / "site")
    with hosting(tmp_path / "site") as url:
        tasks = page.locator(".task-rows .task:not(header)")
        page.goto(f"{url}#view=tasks")
        expect(tasks).to_have_count(15)
        page.goto(f"{url}#view=tasks&hide=alpha")
        expect(tasks).to_have_count(5)
        page.locator("main").get_by_role("button", name="gamma").click()
        expect(tasks).to_have_count(6)

        page.goto(f"{url}#view=rewards&hide=alpha")
        chosen = page.locator("main").get_by_role("button", pressed=True)
        expect(chosen).to_have_text("beta")
        expect(page.locator(".audit-findings")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text("alpha", use_inner_text=True)

        page.goto(f"{url}#view=compare&hide=alpha,beta")
        expect(page.locator("main")).to_contain_text("Show another run")
        page.goto(f"{url}#view=compare&hide=alpha")
        expect(page.locator(".compare-verdict h2")).to_contain_text("gamma and beta")
