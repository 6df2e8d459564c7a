"""axe finds no fault of contrast, labels or structure, in either theme."""

import pytest
from playwright.sync_api import expect

from rollout_dashboard.demo.grpo import write_grpo_run
from rollout_dashboard.demo.tracer import write_tracer_tree
from support import REPOSITORY, write_manifest

AXE = REPOSITORY / "node_modules/axe-core/axe.min.js"
SCREENS = {
    "q=trust+step:8&pins=score<0.3": ".reader .turn",
    "layout=list": ".rollout-row[aria-current]",
    "q=nowhere": ".browser .empty a",
    "q=is:wrong": ".search-mistake mark",
    "view=metrics": ".metric .chart",
    "view=config": "td",
    "view=files": ".source",
    "view=notes": "td",
}
ANALYSES = {
    "view=changes": ".finding .example",
    "view=changes&compare=queries": ".findings .empty",
    "view=tasks": ".task .square",
    "view=tasks&task=code-01": ".visit",
    "view=health": ".stack a",
}
BOARD = {
    "view=jobs": "[aria-label='Run history']",
    "view=jobs&panel=coverage&show=repeated": ".coverage-grid",
    "view=jobs&panel=trajectories": "[aria-label=Trials]",
    "view=jobs&panel=conversion": "[aria-label=Datasets]",
    "view=jobs&panel=quality": "[aria-label=Rubric]",
    "q=meta.outcome:error+turns>0": ".trial-toggles",
}


@pytest.fixture
def audit(page):
    def audit(screen):
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE.read_text(encoding="utf-8"))
        for theme in "light", "dark":
            page.emulate_media(color_scheme=theme)
            found = page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]
            faults = [(v["id"], n["html"], n["failureSummary"]) for v in found for n in v["nodes"]]
            assert faults == [], (screen, theme)

    return audit


def test_every_view(page, training, serve, visit, audit):
    server = serve(training.directory)
    key = server.get("rollouts", q="id:s8g0r0")["rollouts"][0]["key"]
    server.post("notes", {"key": key, "starred": True, "text": "Look", "add_tags": ["hack"]})
    for fragment, last_drawn in SCREENS.items():
        visit(server, fragment)
        expect(page.locator(last_drawn).first).to_be_visible()
        audit(fragment)


def test_every_popup(page, shared, visit, reading, audit):
    visit(shared)
    reading("s10g0r0")
    for name in "Syntax", "Export", "Keyboard shortcuts":
        page.get_by_role("button", name=name).click()
        audit(name)
        page.keyboard.press("Escape")


def test_an_empty_run_and_a_lost_server(page, run, serve, visit, audit):
    write_manifest(run)
    server = serve(run)
    visit(server)
    expect(page.locator(".schema")).to_be_visible()
    server.process.terminate()
    expect(page.get_by_text("offline")).to_be_visible()
    audit("empty")


@pytest.mark.parametrize(
    ("write_sample", "screens"), [(write_grpo_run, ANALYSES), (write_tracer_tree, BOARD)]
)
def test_the_analyses_and_the_board(page, run, serve, visit, audit, write_sample, screens):
    write_sample(run)
    server = serve(run)
    for fragment, last_drawn in screens.items():
        visit(server, fragment)
        expect(page.locator(last_drawn).first).to_be_visible()
        audit(fragment)
