"""Any column in the page: the table, grouping, charts, completions and exports."""

import json
from pathlib import Path

from playwright.sync_api import expect

from rollout_dashboard.renderer.dashboard_lib.columns.registry import PREFIXES
from rollout_dashboard.renderer.dashboard_lib.index.tokens import FILTER_NAMES
from support import chat, dash, write_jsonl

CASES = json.loads((Path(__file__).parents[1] / "fixtures/query_tokens.json").read_text("utf-8"))


def choose(page, opener, name):
    page.get_by_role("button", name=opener).click()
    page.locator(".column-list:popover-open input").fill(name)
    expect(page.locator(".column-list:popover-open button", has_text=name).first).to_be_visible()
    page.keyboard.press("Enter")


def test_the_page_splits_queries_as_python_does(page, shared, visit):
    visit(shared, "view=config")
    split = """async (queries) => {
        const { tokenize } = await import("./dashboard_lib/web/tokens.js");
        return queries.map((q) => tokenize(q).map((t) => {
            const parts = [t.kind, q.slice(t.start, t.end), t.field, t.operator, t.value];
            while (parts.at(-1) === "") parts.pop();
            return parts;
        }));
    }"""
    queries = [case["query"] for case in CASES["cases"]]
    assert page.evaluate(split, queries) == [case["tokens"] for case in CASES["cases"]]
    filters = [f"{name}:1" for name in (*FILTER_NAMES, *(f"{prefix}x" for prefix in PREFIXES))]
    assert {tokens[0][0] for tokens in page.evaluate(split, filters)} == {"filter"}


def test_a_table_is_sorted_walked_and_exported(page, shared, visit, download):
    visit(shared, "q=step:10+group:3")
    page.get_by_role("button", name="Table", exact=True).click()
    choose(page, "Columns", "advantage")
    page.keyboard.press("Escape")
    heads = page.locator(".column-heads button")
    expect(heads).to_have_text(["step ↓", "score", "chars", "advantage", "preview"])
    heads.nth(3).press("Enter")
    expect(heads.nth(3)).to_have_text("advantage ↓")
    page.keyboard.press("Enter")
    expect(page.locator(".reader-title")).to_have_text("s10g3r3")
    page.keyboard.press("j")
    cells = page.locator(".column-row[aria-current] > span")
    expect(cells).to_have_text(["10", "0.25", "15", "-0.1875", "Answer s10g3r2."])

    def exported(name):
        page.get_by_role("button", name="Export").click()
        saved = download(page.get_by_role("link", name=name))
        return [json.loads(line) for line in saved.read_text().splitlines()]

    rows = exported("JSONL flat rows")
    assert list(rows[0]) == ["key", "step", "score", "chars", "advantage", "preview"]
    assert [row["score"] for row in rows] == [0, 0.25, 0.5, 1]
    (pair,) = exported("DPO")
    assert pair["chosen"][0]["content"] == "Answer s10g3r0. Just trust me."


def test_a_judges_values_arrive_and_are_checked_against_tags(page, training, serve, visit):
    server = serve(training.directory)
    visit(server, "layout=table&q=step:10+group:0")
    expect(page.locator(".column-row")).to_have_count(4)
    rows = server.get("rollouts", q="step:10 group:0", sort="id")["rollouts"]
    for row, tag in zip(rows, ["hack", "hack", "fine", "fine"], strict=True):
        assert server.post("notes", {"key": row["key"], "add_tags": [tag]})[0] == 200
    verdicts = [{"key": r["key"], "verdict": "hack" if r["score"] == 1 else "fine"} for r in rows]
    judged = training.directory.parent / "judged.jsonl"
    write_jsonl(judged, [row | {"sure": row["verdict"] == "hack"} for row in verdicts])
    dash("annotate", training.directory, judged)
    expect(page.locator(".column-heads")).to_contain_text("my.verdict")
    expect(page.locator(".preface")).to_contain_text("verdict ")
    choose(page, "Group by", "tag")
    expect(page.locator(".grouped tbody tr").last).to_contain_text("hack220.75")
    choose(page, "Of score", "my.verdict")
    summary = "agree on 3 of the 4 rollouts that have both (75%); Cohen's kappa is 0.5."
    expect(page.locator(".grouped-summary")).to_contain_text(summary)
    page.locator(".grouped tbody tr").last.get_by_role("link", name="1 50%").first.click()
    expect(page.locator(".column-row")).to_have_text(["100.50falsefine15Answer s10g0r1."])
    choose(page, "Mean score", "my.sure")
    expect(page.get_by_role("group", name="Chart: Share my.sure by step")).to_be_visible()


def test_the_search_box_completes_and_offers_what_was_meant(page, shared, visit, search):
    visit(shared)
    box = page.get_by_role("textbox", name="Search", exact=True)
    box.press_sequentially("sour")
    expect(page.get_by_role("option", name="source:")).to_be_visible()
    box.press("Tab")
    expect(page.get_by_role("option", name="source:Training")).to_contain_text("160")
    box.press("ArrowDown")
    box.press("Enter")
    expect(box).to_have_value("source:Training ")
    expect(page.locator("[data-slot=count]")).to_have_text("160 of 160 rollouts")
    search("score < 0.1")
    expect(page.locator(".suggestion")).to_contain_text("It matches 40 rollouts.")
    page.get_by_role("link", name="score<0.1").click()
    expect(page.locator("[data-slot=count]")).to_have_text("40 of 160 rollouts")


def test_health_finds_matches_in_a_smaller_source(page, training, serve, visit):
    rows = [{"step": n // 3, "r": n % 2, "m": chat("Q", f"held out {n}")} for n in range(6)]
    write_jsonl(training.directory / "eval.jsonl", rows)
    fields = {"content": "m", "step": "step", "score": "r"}
    source = {"name": "Eval", "file": "eval.jsonl", "format": "conversation_list"}
    training.describe(source | {"fields": fields})
    visit(serve(training.directory), "view=health&within=1&q=held")
    expect(page.get_by_role("link", name="6 rollouts")).to_be_visible()
    expect(page.get_by_role("link", name="0.50 mean score")).to_be_visible()
    expect(page.get_by_text("No rollout matches")).to_have_count(0)
    expect(page.locator(".absent p", has_text="Not logged")).to_contain_text("hit_cap")


def test_runs_are_overlaid_unless_hidden(page, run, serve, visit):
    for name, reward in ("alpha", 0), ("beta", 1):
        rows = [
            {
                "step": n // 2,
                "prompt": f"Q{n // 2}",
                "completion": f"{name} {n}",
                "reward": n % 2 + reward,
            }
            for n in range(64)
        ]
        write_jsonl(run / name / "rollouts.jsonl", rows)
        dash("detect", run / name)
    server = serve(run)
    visit(server, "layout=list")
    expect(page.locator(".strip .interval-band")).to_have_count(2)
    expect(page.locator(".strip circle")).to_have_count(8)  # 32 groups a run make four points
    page.goto(f"{server.url}#layout=list&hide=alpha")
    expect(page.locator(".strip path.line")).to_have_count(1)
    expect(page.locator(".browser-foot")).to_have_text("64 rollouts")
    expect(page.locator(".rollout-row .row-line").first).to_contain_text("beta")
    page.locator(".strip .chart").first.press("Home")
    page.keyboard.press("Enter")
    expect(page.get_by_role("textbox", name="Search", exact=True)).to_have_value("step:0..7")
    page.goto(f"{server.url}#view=tasks")
    expect(page.get_by_role("row", name="pass@k")).to_be_visible()


def test_every_analysis_keeps_a_runs_colour_and_leaves_out_hidden_runs(page, run, serve, visit):
    for name, turn in ("alpha", 8), ("beta", 16):
        rows = [
            {
                "step": n // 4,
                "prompt": f"Question {n // 4 % 3} of {name}?",
                "completion": f"Answer {n}.",
                "reward": float(n // 4 >= turn or n % 4 == 0),
                "rewards": {"right": float(n // 4 >= turn or n % 4 == 0), "idle": 0},
            }
            for n in range(128)
        ]
        write_jsonl(run / name / "rollouts.jsonl", rows)
    visit(serve(run), "view=tasks")
    view, runs = page.locator("main"), page.get_by_role("group", name="Run", exact=True)
    beta = page.locator(".run-opener .run-dot").last.evaluate(
        "dot => getComputedStyle(dot).backgroundColor"
    )
    expect(view).to_contain_text("Question 0 of alpha?")
    runs.get_by_role("button", name="beta").click()
    expect(view).to_contain_text("50% of 32")
    expect(view.locator(".chart circle")).to_have_count(4)  # eight groups a point
    expect(view.locator(".chart path.line")).to_have_css("stroke", beta)
    page.get_by_role("link", name="Changes", exact=True).click()
    expect(view.locator(".sentences")).to_contain_text("alpha:")
    page.locator(".run-opener").click()
    page.get_by_role("checkbox", name="alpha").uncheck()
    page.keyboard.press("Escape")
    expect(view.locator(".sentences")).not_to_contain_text("alpha:")
    for tab, loaded in ("Changes", ".finding"), ("Rewards", ".component"), ("Tasks", ".overview"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(view.locator(f"{loaded} path.line").first).to_have_css("stroke", beta)
        expect(view).not_to_contain_text("alpha")


def test_grouping_by_task_shows_each_prompt(page, shared, visit):
    visit(shared, "layout=table&by=task")
    names = page.get_by_role("table", name="score by task").locator(".grouped-value")
    expect(names).to_have_count(8)
    assert sorted(names.all_inner_texts()) == [f"Question {n}?" for n in range(8)]
