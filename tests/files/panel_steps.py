"""What a user does in the "How this was read" panel, and what comes of it."""

import json

from playwright.sync_api import expect

from support import export

expect.set_options(timeout=30_000)


def choose(page, menu, option):
    """Pick an option, and wait until the panel is drawn from the answer."""
    drawn = page.get_by_label(menu, exact=True).element_handle()
    drawn.select_option(label=option)
    page.wait_for_function("menu => !menu.isConnected", arg=drawn)


def save(page):
    """The message comes before the panel is drawn again, so wait for both."""
    press(page, "Save to run.json")
    expect(page.get_by_text("Saved to run.json")).to_be_visible()


def exchanges(run):
    return [[message["content"] for message in rollout["messages"]] for rollout in export(run)]


def press(page, name, role="button"):
    """Press a control, and wait until the panel is drawn from the answer."""
    drawn = page.get_by_role(role, name=name).first.element_handle()
    drawn.click()
    page.wait_for_function("control => !control.isConnected", arg=drawn)


def tick(page, name):
    press(page, name, "checkbox")


def saved(run):
    return json.loads((run / "run.json").read_text())["rollout_sources"]


def choose_rare(page, line, use):
    """Give a line a use that is not in its short menu."""
    menu = page.get_by_label(f"Line {line}", exact=True).element_handle()
    menu.select_option(label="More uses…")
    page.get_by_role("group", name=f"More uses of line {line}").get_by_text(use, exact=True).click()
    page.wait_for_function("menu => !menu.isConnected", arg=menu)
