"""An operator's questions, answered in the browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from harbor.trees import answering, calling, calls, said, stage, trial
from rollout_dashboard.demo.tracer import write_tracer_tree
from static_host import hosting
from support import dash, write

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


def job_row(page, name):
    return page.get_by_role("table", name="Jobs").locator("tr", has_text=name)


def test_each_job_shows_its_cost_however_small(run, serve, page):
    trial(run / "jobs/cheap", "gate", 1, agent_result={"cost_usd": 0.004})
    trial(run / "jobs/dear", "gate", 1, agent_result={"cost_usd": 1234.5})
    trial(run / "jobs/dear", "roof", 1)
    page.goto(f"{serve(run).url}#view=jobs")
    expect(job_row(page, "cheap").get_by_text("$0.004", exact=True)).to_be_visible()
    expect(job_row(page, "dear")).to_contain_text("$1,234.501 of 2 trials")
    shutil.rmtree(run / "jobs/dear")
    expect(page.get_by_text("As logged")).to_contain_text("$0.004")


@pytest.mark.parametrize("stage_folder", [".", "steps/build"])
def test_verifier_output_that_follows_the_result_is_shown(run, serve, page, stage_folder):
    folder = trial(run / "job", "gate", 0) / stage_folder / "verifier"
    folder.mkdir(parents=True)
    page.goto(serve(run).url)
    expect(page.get_by_role("region", name="Trial")).to_contain_text("Failed")
    write(folder / "test-stdout.txt", "collecting\n")
    page.get_by_role("button", name="Verifier output").click()
    write(folder / "test-stdout.txt", "collecting\n1 failed\n")
    expect(page.get_by_role("region", name="Verifier output")).to_contain_text("1 failed")


def test_an_exception_in_a_step_is_counted_and_shown(run, serve, page):
    def step(name, kind):
        info = kind and {"exception_type": kind, "exception_message": f"{name} broke"}
        return {"step_name": name, "exception_info": info}

    steps = [step("plan", None), step("build", "AgentTimeoutError"), step("check", "OSError")]
    trial(run / "job", "gate", 0.5, step_results=steps)
    page.goto(f"{serve(run).url}#view=jobs&panel=trajectories")
    expect(page.get_by_text("1 error in 1 trial")).to_be_visible()
    page.get_by_role("link", name="build broke").click()
    expect(page.get_by_role("region", name="Trial")).to_contain_text("agent, in step build")
    page.get_by_role("button", name="Failure trace").click()
    expect(page.get_by_role("region", name="Failure trace")).to_contain_text(
        "OSError in step check"
    )


def test_a_cut_off_result_is_reported_as_damage(run, serve, page):
    trial(run / "job", "roof", 1)
    result = trial(run / "job", "gate", 1) / "result.json"
    write(result, result.read_text()[:60])
    server = serve(run)
    page.goto(f"{server.url}#view=files")
    expect(page.get_by_text("This file is cut off")).to_be_visible()
    assert server.get("run")["problem_count"] == 1
    assert "gate__try0000/result.json" in dash("stats", run, "--json").stdout


def test_a_long_verifier_log_can_be_read_and_searched(run, serve, page):
    lines = [f"test_{number:05} passed {'.' * 40}" for number in range(14_000)]
    lines[1_000] = "<b>E</b> \x1b[31mImport\x1b[1mError\x1b[0m with hush-hush-key"
    lines[-1] = "\x1b[31m1 failed\x1b[0m\x1b[K: ImportError"
    folder = trial(run / "job", "gate", 0, settings={"env": {"API_KEY": "hush-hush-key"}})
    write(folder / "verifier/test-stdout.txt", "\n".join(lines))
    page.goto(serve(run).url)
    page.get_by_role("button", name="Verifier output").click()
    log = page.get_by_role("region", name="Verifier output")
    expect(log.locator(".ansi-red")).to_have_text("1 failed")
    expect(log.locator(".ansi-red")).to_be_in_viewport()

    log.get_by_label("Find in this log").fill("importerror")
    expect(log.get_by_role("status")).to_have_text("2 of 2")
    log.get_by_label("Find in this log").press("Enter")
    expect(log.locator(".log-gap mark.current")).to_be_in_viewport()
    expect(log.locator(".log-gap")).to_contain_text("<b>E</b> ImportError with [redacted]")

    log.get_by_role("button", name="Load more").click()
    expect(log).to_contain_text("test_07000")
    log.get_by_role("button", name="Load more").click()
    expect(log.locator(".log-gap")).to_have_count(0)
    expect(log.get_by_role("status")).to_have_text("2 of 2")
    lines[1_000], lines[-1] = "<b>E</b> ImportError with [redacted]", "1 failed: ImportError"
    assert log.get_by_label("Log text").text_content().split("\n") == lines


def test_only_a_trials_own_logs_can_be_asked_for(run, serve):
    trial(run / "job", "gate", 0)
    server = serve(run)
    key = server.get("rollouts")["rollouts"][0]["key"]
    with pytest.raises(AssertionError, match="no log named"):
        server.get("log", key=key, file="config.json", stop=100)


def test_finding_a_task_leaves_the_exclusion_list_whole(run, serve, page):
    for task in "gate", "gate", "roof", "roof":
        trial(run / "job", task, 0)
    page.goto(f"{serve(run).url}#view=jobs&panel=coverage&show=repeated")
    page.get_by_label("Find a task").fill("roof")
    expect(page.get_by_label("Tasks by job").locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download exclusion list").click()
    assert download.value.path().read_text() == "gate\nroof\n"


def test_the_exclusion_list_waits_for_every_trial(run, serve, page):
    def while_indexing(route):
        route.fulfill(json=route.fetch().json() | {"complete": False})

    for task in "gate", "gate":
        trial(run / "job", task, 0)
    page.route(lambda url: "coverage?" in url and "show=repeated" in url, while_indexing)
    page.goto(f"{serve(run).url}#view=jobs&panel=coverage&show=repeated")
    expect(page.get_by_role("button", name="Copy 1 name")).to_be_disabled()
    expect(page.get_by_role("button", name="Download exclusion list")).to_be_disabled()
    page.unroute_all(behavior="ignoreErrors")
    expect(page.get_by_role("button", name="Download exclusion list")).to_be_enabled()


def test_a_published_board_has_every_task_and_a_date_and_names_what_it_lacks(run, page):
    for number in range(130):
        stage(run / "artifacts", f"task{number:03}")
    folder = trial(run / "artifacts/jobs/job", "task000", 0)
    write(folder / "verifier/test-stdout.txt", "1 failed")
    trial(run / "artifacts/jobs/job", "task001")
    dash("publish", run, "--out", run.parent / "site", "--previews-only")
    with hosting(run.parent / "site") as url:
        page.goto(f"{url}#view=jobs")
        expect(page.get_by_text(re.compile(r"^running on \d{4}-\d\d-\d\d$"))).to_be_visible()
        open_monitor(page, "Task coverage")
        rows = page.get_by_label("Tasks by job").locator("tbody tr")
        page.get_by_role("button", name="Show more").click()
        expect(rows).to_have_count(130)
        page.get_by_label("Find a task").fill("task12")
        expect(rows).to_have_count(10)
        page.get_by_label("Find a task").fill("task000")
        page.get_by_role("link", name="failed, reward 0").click()
        expect(page.get_by_text("verifier output are not published")).to_be_visible()
