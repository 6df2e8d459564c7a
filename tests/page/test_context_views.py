"""The Metrics, Config, Files and Notes views."""

from playwright.sync_api import expect

from support import write_jsonl, write_manifest


def test_metrics_are_grouped_filtered_and_smoothed(page, shared, visit):
    visit(shared, "view=metrics")
    expect(page.locator("main h2").first).to_have_text("Reward and loss")
    page.get_by_label("Filter series").fill("ENV rew")
    expect(page.locator(".metric header")).to_have_text(["env/reward1.3"])
    page.get_by_label("Smoothing").fill("0.5")
    expect(page.locator(".metric path.line")).to_have_count(2)
    page.locator(".chart").press("Home")
    page.keyboard.press("ArrowRight")
    # (0.1 * 0.5 + 0.2) / 1.5
    expect(page.locator(".tooltip")).to_have_text("step 2value0.2smoothed0.1667")


def test_reward_and_loss_come_before_other_metrics(page, run, serve, visit):
    rest = ["lr", "reward_std", "env/all/turns", "progress/batch", "time/compute_loss"]
    first = ["reward", "env/all/reward/total", "train_mean_nll", "env/all/correct"]
    row = dict.fromkeys(["progress/batch", *rest, *reversed(first)], 1)
    write_jsonl(run / "metrics.jsonl", [{"step": step} | row for step in range(3)])
    write_manifest(run, metrics={"file": "metrics.jsonl"})
    visit(serve(run))
    headings = ["Reward and loss", "General", "env", "progress", "time"]
    expect(page.locator("main h2")).to_have_text(headings)
    expect(page.locator(".metric h3")).to_have_text([*first, *rest])


def test_a_step_of_a_metric_opens_the_nearest_rollouts(page, shared, visit, reading):
    visit(shared, "view=metrics&filter=loss")
    page.locator(".chart").press("Home")
    page.keyboard.press("Enter")
    reading("s2g0r0")
    page.go_back()
    expect(page.get_by_label("Filter series")).to_have_value("loss")


def test_a_run_with_only_metrics_opens_on_them_and_draws_those_in_sight(page, run, serve, visit):
    rows = [{"step": step} | {f"m{n}": n * step for n in range(300)} for step in range(3)]
    write_jsonl(run / "metrics.jsonl", rows)
    write_manifest(run, metrics={"file": "metrics.jsonl"})
    visit(serve(run))
    expect(page.locator("nav a")).to_have_text(["Metrics", "Files"])
    expect(page.get_by_text("No rollouts were found")).to_be_visible()
    last = page.locator(".metric").nth(299)
    last.scroll_into_view_if_needed()
    expect(last.locator("header")).to_have_text("m299598")
    assert page.locator(".chart").count() < 80


def test_config_is_searched_by_name_and_value(page, shared, visit):
    visit(shared, "view=config")
    cells = page.get_by_role("cell")
    expect(cells).to_have_text(["optim.lr", "0.001", "model", "tiny"])
    page.get_by_role("searchbox").fill("tiny")
    expect(cells).to_have_text(["model", "tiny"])
    page.get_by_role("searchbox").fill("huge")
    expect(page.get_by_text("No setting matches")).to_be_visible()


def test_files_accounts_for_what_was_and_was_not_read(page, training, serve, visit):
    with open(training.directory / "train/4.jsonl", "a") as file:
        file.write("{broken\n")
    training.describe(ignored=[{"path": "weights.pt", "reason": "binary"}], tfevents=["events.1"])
    visit(serve(training.directory))
    page.get_by_role("link", name="1 problem reading files").click()
    expect(page.get_by_role("table", name="Could not be read")).to_contain_text("train/4.jsonl:33")
    expect(page.get_by_role("table", name="Not read").locator("tbody tr")).to_contain_text(
        ["weights.ptbinary", "events.1TensorBoard"]
    )
    page.get_by_role("link", name="160 rollouts").click()
    expect(page.locator(".browser-foot")).to_have_text("40 groups")


def test_a_note_marks_the_list_and_opens_the_notes_tab(page, training, serve, visit, reading):
    server = serve(training.directory)
    visit(server)
    reading("s10g0r0")
    expect(page.locator("nav a", has_text="Notes")).to_have_count(0)
    page.keyboard.press("s")
    expect(page.locator(".browser a[aria-current]").get_by_label("Starred")).to_be_visible()

    (row,) = server.get("rollouts", q="id:s4g1r2")["rollouts"]
    server.post("notes", {"key": row["key"], "text": "From another tab", "add_tags": ["odd one"]})
    page.locator("nav a", has_text="Notes").click()
    expect(page.get_by_role("table", name="Notes")).to_contain_text("From another tab")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSONL").click()
    assert len(download.value.path().read_text().splitlines()) == 2
    page.get_by_role("link", name="odd one · 1").click()
    reading("s4g1r2")


def test_an_axis_never_repeats_a_label(page, run, serve, visit):
    rows = [{"step": n, "noise": 8 + n * 1e-7, "ratio": 1 + n * 1e-5} for n in range(1, 6)]
    write_jsonl(run / "metrics.jsonl", rows)
    write_manifest(run, metrics={"file": "metrics.jsonl"})
    visit(serve(run))
    expect(page.locator("path.line")).to_have_count(2)
    for chart in page.locator(".chart").all():
        labels = chart.locator("text[text-anchor=end]").all_text_contents()
        assert len(set(labels)) == len(labels) > 1
