"""A run that changes, and a server that goes away, while the page is open."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from support import COMMAND, Server, dash, write, write_jsonl


@pytest.mark.parametrize(("layout", "news"), [("", "30 new groups"), ("list", "120 new rollouts")])
def test_a_new_step_moves_neither_list_nor_selection(
    page, training, serve, visit, reading, layout, news
):
    visit(serve(training.directory), f"layout={layout}")
    reading("s10g0r0")
    page.keyboard.type("j" * 41)
    reading("s8g2r1")
    marked = page.locator(".browser a[aria-current]")
    before = marked.bounding_box()

    training.add_step(12, groups=30)
    expect(page.get_by_role("button", name=news)).to_be_visible()
    reading("s8g2r1")
    assert marked.bounding_box() == before
    page.keyboard.press("j")
    reading("s8g2r2")
    page.get_by_role("button", name=news).click()
    expect(page.locator(".browser").get_by_text("s12g0r0").first).to_be_in_viewport()
    expect(page.get_by_role("button", name=news)).to_be_hidden()


def test_a_deleted_step_leaves_the_list(page, training, serve, visit, reading):
    visit(serve(training.directory), "sort=step")
    reading("s2g0r0")
    (training.directory / "train/4.jsonl").unlink()
    expect(page.locator(".browser-foot")).to_have_text("32 groups")
    page.keyboard.type("J" * 8)
    reading("s6g0r0")


def test_a_lost_server_is_reported_and_its_return_picked_up(page, training, visit, reading):
    with Server.serving(training.directory) as first:
        visit(first)
        reading("s10g0r0")
    expect(page.get_by_role("alert").filter(has_text="cannot be reached")).to_be_visible()
    reading("s10g0r0")

    training.add_step(12)
    port = first.url.rstrip("/").rpartition(":")[2]
    with subprocess.Popen([*COMMAND, "serve", training.directory, "--port", port]) as second:
        try:
            expect(page.locator(".browser-foot")).to_have_text("48 groups")
            expect(page.get_by_text("cannot be reached")).to_have_count(0)
            reading("s10g0r0")
        finally:
            second.terminate()


def test_a_broken_manifest_is_reported_until_it_is_mended(page, training, serve, visit, reading):
    visit(serve(training.directory))
    training.describe({"file": "x.jsonl", "format": "conversation_lsit"})
    banners = page.locator("[data-slot=banners]")
    expect(banners).to_contain_text("Did you mean 'conversation_list'?")
    reading("s10g0r0")
    training.describe()
    expect(banners).not_to_contain_text("conversation_lsit")
    expect(page.locator("nav a", has_text="Metrics")).to_have_count(0)


def test_a_copied_dashboard_points_out_files_that_it_does_not_cover(page, training, visit):
    dash("detect", training.directory)
    write_jsonl(training.directory / "later.jsonl", training.records(1, 1))
    with Server([sys.executable, training.directory / "dashboard.py"]) as server:
        visit(server)
        page.get_by_role("link", name="See the files").click()
        expect(page.get_by_role("table", name="New files")).to_contain_text("later.jsonl")
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator("[data-slot=banners]")).to_be_hidden()


def test_an_empty_run_shows_the_schema_and_then_its_first_rollouts(page, run, serve, visit):
    write(run / "run.json", '{"rollout_sources": []}')
    visit(serve(run))
    expect(page.locator("nav a")).to_have_text(["Files"])
    expect(page.get_by_role("search")).to_be_hidden()
    example = page.locator(".schema pre").text_content()

    messages = [{"role": "assistant", "content": "First words"}]
    write_jsonl(run / "rollouts/step_1.jsonl", [{"messages": messages, "reward": 1, "step": 1}])
    write(run / "run.json", example)
    expect(page.locator(".reader")).to_contain_text("First words")
