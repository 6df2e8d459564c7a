"""Browsing, searching and exporting in the Rollouts view."""

import json

import pytest
from playwright.sync_api import expect

from support import chat, without_inlining, write_jsonl, write_manifest


def point_on(chart, share):
    """A point this far along a chart's steps."""
    expect(chart.locator("path.line").first).to_be_attached()
    box = chart.bounding_box()
    return box["x"] + 48 + share * (box["width"] - 66), box["y"] + box["height"] / 2


def test_a_group_without_a_prompt_is_known_by_its_task(page, run, serve, visit):
    write_jsonl(run / "r.jsonl", [{"text": text, "g": 0, "secret": "drum"} for text in "ab"])
    fields = {"content": "text", "group": "g", "task": "secret"}
    write_manifest(run, {"file": "r.jsonl", "format": "raw_text", "fields": fields})
    visit(serve(run))
    expect(page.locator(".group-head")).to_contain_text("task drum")


def test_the_newest_rollout_opens_without_a_click_and_gets_most_width(page, shared, visit, reading):
    visit(shared)
    reading("s10g0r0")
    expect(page.locator(".reader").get_by_text("Just trust me.")).to_be_in_viewport()
    assert page.locator(".reader").bounding_box()["width"] > 1280 * 0.6
    expect(page.locator(".browser-foot")).to_have_text("40 groups")


def test_keys_walk_through_groups_and_history_walks_back(page, shared, visit, reading):
    visit(shared)
    reading("s10g0r0")
    page.keyboard.type("jjjjj")
    reading("s10g1r1")
    page.keyboard.type("kk")
    reading("s10g0r3")
    page.keyboard.type("J" * 22)
    reading("s6g6r0")
    page.go_back()
    reading("s6g5r0")
    page.go_forward()
    reading("s6g6r0")
    page.get_by_title("Previous rollout").click()
    reading("s6g5r3")


def test_a_search_is_counted_highlighted_and_dated(page, shared, visit, reading, search):
    visit(shared, "sort=step")
    reading("s2g0r0")
    search('"trust me"')
    reading("s6g0r0")
    expect(page.locator("[data-slot=count]")).to_have_text("24 of 160 rollouts")
    expect(page.locator(".browser a[aria-current] mark")).to_have_text("trust me")
    strip = page.locator(".strip")
    for fact in "15% match", "first at step 6", "score 1.00 against 0.34 for the rest":
        expect(strip).to_contain_text(fact)
    page.keyboard.press("j")
    reading("s6g1r0")
    page.go_back()
    page.go_back()
    reading("s2g0r0")
    expect(page.get_by_role("textbox", name="Search", exact=True)).to_have_value("")


def test_every_match_in_the_open_group_has_its_snippet(page, shared, visit):
    visit(shared, "q=answer")
    expect(page.locator(".group-member mark")).to_have_count(4)


def test_clicking_and_dragging_on_the_strip_select_steps(page, shared, visit, reading):
    visit(shared, "q=answer")
    box, chart = (
        page.get_by_role("textbox", name="Search", exact=True),
        page.locator(".chart").first,
    )
    expect(page.locator(".strip")).to_contain_text("100% match")
    page.mouse.click(*point_on(chart, 0.25))
    expect(box).to_have_value("answer step:4")
    reading("s4g0r0")
    page.mouse.move(*point_on(chart, 0.75))
    expect(page.locator(".tooltip")).to_contain_text("0.4375 (0.4375 to 0.4375; 32 rollouts)")
    page.mouse.down()
    page.mouse.move(*point_on(chart, 0.5))
    page.mouse.up()
    expect(box).to_have_value("answer step:6..8")
    page.get_by_role("button", name="All steps").click()
    expect(box).to_have_value("answer")


def test_pinned_queries_are_compared_and_survive_a_reload(page, shared, visit, search):
    visit(shared, "q=trust")
    page.get_by_role("button", name="Pin", exact=True).click()
    search("score<0.3")
    expect(page.locator(".strip")).to_contain_text("50% match")
    page.reload()
    expect(page.locator(".strip-pin")).to_have_text("trust15% · 1.00")
    lines = page.locator(".chart").last.locator("path.line")
    expect(lines).to_have_count(2)
    page.get_by_role("button", name="Unpin trust").click()
    expect(lines).to_have_count(1)


def test_sorting_opens_the_new_first_and_a_layout_keeps_the_open_one(page, shared, visit, reading):
    visit(shared)
    reading("s10g0r0")
    page.locator(".group-row").nth(2).locator(".square").nth(3).click()
    reading("s10g2r3")
    page.get_by_role("button", name="List", exact=True).click()
    expect(page.locator(".browser-foot")).to_have_text("160 rollouts")
    reading("s10g2r3")
    page.get_by_label("Order").select_option(label="Oldest first")
    reading("s2g0r0")


@pytest.mark.parametrize("fragment", ["", "layout=list", "layout=list&sort=-score"])
def test_a_link_scrolls_the_list_to_its_rollout(shared, visit, reading, fragment):
    (row,) = shared.get("rollouts", q="id:s2g5r3")["rollouts"]
    visit(shared, f"rollout={row['key']}&{fragment}")
    reading("s2g5r3")


def test_no_match_offers_to_search_every_step(page, shared, visit, reading):
    visit(shared, "q=trust+step:2")
    expect(page.get_by_text("No rollout matches")).to_be_visible()
    page.get_by_role("link", name="Search every step").click()
    reading("s10g0r0")


def test_export_downloads_the_matches_in_the_order_shown(page, shared, visit, download):
    visit(shared, "q=trust+group:3&sort=step")
    texts = {}
    for name in "JSONL", "CSV", "Markdown":
        page.get_by_role("button", name="Export").click()
        saved = download(page.get_by_role("link", name=name))
        texts[saved.suffix[1:]] = saved.read_text()
    ids = [json.loads(line)["id"] for line in texts["jsonl"].splitlines()]
    assert ids == ["s6g3r0", "s8g3r0", "s10g3r0"]
    assert texts["csv"].count("Just trust me.") == texts["md"].count("Just trust me.") == 3


def test_text_for_only_some_episodes_is_said(page, shared, visit):
    def with_episodes(route):
        summary = shared.get("run")
        summary["sources"][0]["episodes"] = 2560
        route.fulfill(json=summary)

    without_inlining(page)
    page.route("**/api/run", with_episodes)
    visit(shared)
    expect(page.locator(".browser-foot")).to_contain_text("text for 160 of 2,560 episodes")
    page.unroute_all(behavior="ignoreErrors")


def test_a_run_without_steps_groups_or_scores_is_a_plain_list(page, run, serve, visit):
    write_jsonl(run / "a.jsonl", [{"m": chat(f"Q{n}", f"Reply {n}")} for n in range(3)])
    write_manifest(
        run, {"file": "a.jsonl", "format": "conversation_list", "fields": {"content": "m"}}
    )
    visit(serve(run))
    expect(page.locator(".rollout-row .two-lines")).to_have_text(["Reply 0", "Reply 1", "Reply 2"])
    expect(page.locator(".strip")).to_be_hidden()
    expect(page.locator(".browser .score")).to_have_count(0)
    expect(page.locator(".browser .segmented button")).to_have_text(["List", "Table"])


def test_a_group_too_large_to_show_links_to_all_its_members(page, run, serve, visit):
    records = [{"g": "big", "r": n, "m": chat("Q", f"Reply {n}")} for n in range(100)]
    write_jsonl(run / "a.jsonl", records)
    fields = {"content": "m", "group": "g", "score": "r"}
    write_manifest(run, {"file": "a.jsonl", "format": "conversation_list", "fields": fields})
    visit(serve(run))
    page.get_by_role("link", name="List all 100").click()
    expect(page.locator(".browser-foot")).to_have_text("100 rollouts")


def test_a_million_rows_scroll_by_the_pixel_and_reach_the_end(page, shared, visit):
    without_inlining(page)
    visit(shared, "view=config")
    page.evaluate("""async () => {
        const { virtualList } = await import("./dashboard_lib/web/virtual.js");
        const row = (index) => Object.assign(document.createElement("p"), { textContent: index });
        window.list = virtualList({ label: "Rows", rowHeight: 72, row });
        document.querySelector("main").replaceChildren(list.element);
        list.setCount(1_000_000);
        list.reveal(500_000);
    }""")
    middle = page.get_by_text("500000", exact=True)
    before = middle.bounding_box()["y"]
    page.mouse.move(300, 300)
    page.mouse.wheel(0, 200)
    expect(page.get_by_text("500003", exact=True)).to_be_in_viewport(ratio=0.7)
    assert middle.bounding_box()["y"] == pytest.approx(before - 200, abs=2)
    page.evaluate("list.element.scrollTop = 1e9")
    expect(page.get_by_text("999999", exact=True)).to_be_in_viewport(ratio=0.9)
    assert page.locator(".virtual p").count() < 30


def test_the_first_rollout_stays_in_sight_when_newer_ones_are_indexed_later(
    page, shared, visit, search, reading
):
    def without_the_newest(route):
        found = route.fetch(url=route.request.url.replace("q=Answer", "q=Answer+step:..4"))
        route.fulfill(json=found.json() | {"complete": False})

    visit(shared)
    reading("s10g0r0")
    page.route("**/api/groups?*q=Answer*", without_the_newest)
    search("Answer")
    reading("s4g0r0")
    page.unroute_all(behavior="wait")
    expect(page.locator(".browser-foot")).to_have_text("40 groups")
    reading("s4g0r0")
