"""An operator's questions, answered in the browser."""

import shutil

import pytest
from playwright.sync_api import expect

from harbor.trees import answering, calling, calls, said, trial
from rollout_dashboard.demo.tracer import write_tracer_tree
from support import write

expect.set_options(timeout=30_000)


@pytest.fixture
def tree(run):
    write_tracer_tree(run)
    return run


def open_monitor(page, title):
    page.get_by_role("navigation", name="Monitors").get_by_role("link", name=title).click()


def test_the_five_questions(tree, serve, page):
    server = serve(tree)
    board = server.get("tracer")
    page.goto(f"{server.url}#view=jobs")
    expect(page.get_by_text(f"{board['total']['solved']} of 28 tasks resolved")).to_be_visible()

    open_monitor(page, "Task coverage")
    page.get_by_role("navigation", name="Kinds of task").get_by_text("Failed repeatedly").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download exclusion list").click()
    assert {"orchard__isBlank", "lantern__chunks"} <= set(download.value.path().read_text().split())
    page.get_by_label("Find a task").press_sequentially("isblank")
    expect(page.get_by_label("Tasks by job").locator("tbody tr")).to_have_count(1)

    open_monitor(page, "SFT conversion")
    expect(page.get_by_label("Datasets").get_by_text("ready", exact=True)).to_have_count(3)

    open_monitor(page, "Quality")
    lead = page.get_by_label("On the same tasks").locator("tbody td")
    expect(lead.first).to_contain_text("demo-70b")
    expect(lead.last).to_contain_text("clear lead")
    expect(page.get_by_role("heading", name="Score matrix")).to_be_visible()

    open_monitor(page, "Trajectories")
    page.get_by_role("link", name="Docker compose command failed").click()
    expect(page.get_by_role("region", name="Failure trace")).to_contain_text("Origin: environment")


def test_without_sft_data_there_are_no_score_panels(tree, serve, page):
    shutil.rmtree(tree / "artifacts/sft_data")
    page.goto(f"{serve(tree).url}#view=jobs")
    open_monitor(page, "Comparison")
    expect(page.get_by_label("Segments")).to_contain_text("Pass rate")
    assert not {"score", "sft", "rubric"} & set(page.locator(".board").inner_text().lower().split())


def test_the_board_follows_the_ledger_and_new_jobs(run, serve, page):
    trial(run / "artifacts/jobs/first", "gate", 1)
    page.goto(f"{serve(run).url}#view=jobs&panel=coverage")
    expect(page.get_by_text("1 of 1 task resolved")).to_be_visible()
    trial(run / "artifacts/jobs/second", "<b>fence", 0)
    expect(page.get_by_role("link", name="<b>fence")).to_be_visible()
    write(run / "artifacts/processed_tasks.yaml", "runs:\n- task_id: roof\n  status: skipped\n")
    expect(page.get_by_role("link", name="Skipped")).to_be_visible()


def test_the_outline_jumps_to_its_turn(run, serve, page):
    messages = [said("user", "Go.")]
    for number in range(40):
        result = "hammer: command not found" if number == 30 else "fine"
        messages += [
            calling(f"c{number}", command=f"try {number}"),
            answering(f"c{number}", result),
        ]
    trial(run / "job", "gate", 0, log=calls([*messages, said("assistant", "Done.")]))
    page.goto(serve(run).url)
    page.get_by_role("region", name="Outline").get_by_role("button", name="tool error").click()
    expect(page.get_by_text("hammer: command not found", exact=True)).to_be_in_viewport()
