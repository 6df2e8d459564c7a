"""The header, the search box, the tabs and the keys that work everywhere."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from support import chat, write_jsonl


def test_a_mistake_is_pointed_at_and_leaves_the_page_as_it_was(
    page, shared, visit, reading, search
):
    visit(shared)
    box = search("😀 answer step:six more")
    expect(page.locator(".search-mistake mark")).to_have_text("six")
    expect(page.locator(".search-mistake")).to_contain_text("step needs a number")
    reading("s10g0r0")
    page.keyboard.type("6")
    expect(box).to_have_value("😀 answer step:6 more")
    expect(page.locator(".search-mistake")).to_be_hidden()


def test_a_mistake_in_a_link_is_pointed_at(page, shared, visit):
    visit(shared, "q=is:truncatd")
    expect(page.locator(".search-mistake mark")).to_have_text("truncatd")


def test_typing_searches_and_leaves_one_entry_in_the_history(page, shared, visit, reading):
    visit(shared, "view=metrics")
    page.keyboard.type("/s4g")
    reading("s4g0r0")
    page.keyboard.type("7r2")
    reading("s4g7r2")
    page.go_back()
    expect(page.locator("nav [aria-current]")).to_have_text("Metrics")


def test_every_example_in_the_syntax_reminder_is_a_valid_query(page, shared, visit):
    visit(shared, "q=answer")
    page.get_by_role("button", name="Syntax").click()
    examples = page.locator(".syntax button").all_text_contents()
    page.get_by_role("button", name="score<0.5").click()
    page.keyboard.press("Enter")
    expect(page.locator("[data-slot=count]")).to_have_text("80 of 160 rollouts")
    for example in examples:
        shared.get_now("rollouts", q=example)


def test_the_source_chooser_edits_only_the_source_term(page, training, serve, visit):
    write_jsonl(training.directory / "eval.jsonl", [{"m": chat("Q", "Answer held out")}])
    source = {"file": "eval.jsonl", "format": "conversation_list", "fields": {"content": "m"}}
    training.describe(source | {"name": 'The "hard" set'})
    visit(serve(training.directory), "q=held+OR+trust")
    count = page.locator("[data-slot=count]")
    for name, matches in ('The "hard" set', 1), ("Training", 24), ("All 2 sources", 25):
        page.get_by_label("Source").select_option(label=name)
        expect(count).to_have_text(f"{matches} of 161 rollouts")
    expect(page.get_by_role("textbox", name="Search", exact=True)).to_have_value("held OR trust")


@pytest.mark.parametrize(
    ("q", "edited"),
    [
        ("a step:1 b", "a b step:5"),
        ("step>3 step<=9", "step:5"),
        ('"step:1 x" /a step:1/', '"step:1 x" /a step:1/ step:5'),
        ("a OR b step:1", "a OR b step:5"),
        ("step:1 OR a", "step:1 OR a step:5"),
        ("-(step:1 a) f(x) steps:2", "-(step:1 a) f(x) steps:2 step:5"),
    ],
)
def test_selecting_a_step_keeps_the_rest_of_the_query(page, shared, q, edited):
    page.goto(f"{shared.url}style.css")
    script = """async (q) =>
        (await import("./dashboard_lib/web/query.js")).withField(q, "step", "step:5")"""
    assert page.evaluate(script, q) == edited


def test_digits_open_tabs_and_the_sheet_lists_the_keys(page, shared, visit, reading):
    visit(shared, "q=trust")
    reading("s10g0r0")
    page.keyboard.press("?")
    for does in "Next rollout", "Search all rollouts", "Open a tab":
        expect(page.get_by_role("dialog")).to_contain_text(does)
    page.keyboard.press("Escape")
    page.keyboard.press(str(page.locator("nav a").all_text_contents().index("Config") + 1))
    expect(page.get_by_role("table", name="Settings")).to_be_visible()
    page.keyboard.press("1")
    expect(page.locator(".browser-foot")).to_have_text("24 groups")


def test_the_theme_switches_and_is_remembered(page, shared, visit):
    visit(shared, "view=config")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 21, 24)")


def test_the_page_works_behind_a_proxy_prefix_without_its_slash(page, shared, reading):
    class StripPrefix(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.removeprefix("/proxy/8765")
            if path == self.path:
                self.send_error(404)
                return
            status, headers, body = shared.request(path.lstrip("/"))
            self.send_response_only(status)
            for name, value in headers.items():
                if name != "Transfer-Encoding":  # the body is whole by now
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    shared.get("run")
    with ThreadingHTTPServer(("127.0.0.1", 0), StripPrefix) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            # The page leaves this address at once, which may interrupt a `goto`.
            address = f"http://127.0.0.1:{proxy.server_port}/proxy/8765#q=step:4"
            page.evaluate("url => location.assign(url)", address)
            reading("s4g0r0")
        finally:
            proxy.shutdown()


def test_a_sentence_sets_each_quotation_as_code(page, shared, visit):
    visit(shared)
    code = page.evaluate(
        """async (text) => {
          const { sentence } = await import("./dashboard_lib/web/parts.js");
          return sentence(text).flatMap((part) => (part.tagName ? part.textContent : []));
        }""",
        "17 are in `<answer>` tags, 2 in `\\boxed{}`, 1 has “a `b` c” and none has ````py`.",
    )
    assert code == ["<answer>", "\\boxed{}", "```py"]
