"""The "How this was read" panel, in a browser, and the guards on what it saves."""

import json
import sys

import pytest
from playwright.sync_api import expect

from files import printed_logs as logs
from files.panel_steps import choose, choose_rare, exchanges, save, saved
from support import Server, dash, eventually, export, write, write_json, write_jsonl, write_manifest

SOURCE = {
    "name": "Answers",
    "file": "answers.jsonl",
    "format": "prompt_completion",
    "fields": {"content_prompt": "question", "content_completion": "draft"},
}
RIGHT = {"fields": {"content_prompt": "question", "content_completion": "final"}}


def answers(run):
    rows = (
        {
            "question": logs.question(n),
            "draft": f"Draft {n}",
            "final": logs.answer(n),
            "a": n % 2,
            "b": 0.5,
        }
        for n in range(12)
    )
    write_jsonl(run / "answers.jsonl", rows)


def only_source(server):
    return server.get("files")["sources"][0]["name"]


def test_fields_are_assigned_by_clicking_in_a_copied_dashboard(run, page):
    answers(run)
    dash("detect", run)
    with Server([sys.executable, "-I", "-S", run / "dashboard.py"]) as server:
        page.goto(server.url + "#view=files")
        page.get_by_role("link", name="How this was read").click()
        preview = page.get_by_role("group", name="Preview")
        page.get_by_label("Use draft as").select_option(label="Model's text")
        expect(preview).to_contain_text("Draft 0")
        page.get_by_label("Use a as").select_option(label="Score")
        expect(page.get_by_text("mean 0.5")).to_be_visible()
        page.get_by_label("Use b as").select_option(label="Add to the score")
        expect(page.get_by_text("mean 1")).to_be_visible()
        assert saved(run)[0]["fields"].get("score") != ["a", "b"]
        page.get_by_role("button", name="Save to run.json").click()
        eventually(lambda: server.get("stats")["score_mean"] == 1)
    dash("detect", run)
    assert export(run)[3]["messages"][-1]["content"] == "Draft 3"


def test_a_doubt_leads_to_the_alternatives(run, page, serve):
    rows = ({"x": logs.answer(n), "y": logs.answer(n + 30), "reward": n % 2} for n in range(12))
    write_jsonl(run / "generations.jsonl", rows)
    assert "Unsure:" in dash("stats", run).stdout
    server = serve(run)
    page.goto(server.url)
    page.get_by_role("link", name="See how this was read").click()
    page.locator(".reading-choice").first.click()
    expect(page.get_by_text("not saved")).to_be_visible()
    page.get_by_role("button", name="Save to run.json").click()
    eventually(lambda: server.get("run")["doubts"] == [])
    assert "confidence" not in saved(run)[0]


def test_an_unread_documents_list_is_chosen(run, page, serve):
    write_json(run / "dump.json", {"n": 3, "rows": [{"k": word} for word in ("ab", "cd", "ef")]})
    server = serve(run)
    page.goto(server.url)
    page.get_by_role("link", name="dump.json").click()
    page.get_by_label("One record is").select_option(label="Each of the 3 in rows")
    page.get_by_label("Use k as").select_option(label="Model's text")
    page.get_by_role("button", name="Save to run.json").click()
    expect(page.get_by_role("link", name="Rollouts", exact=True)).to_be_visible()
    assert [r["messages"][-1]["content"] for r in export(run)] == ["ab", "cd", "ef"]
    assert server.get("files")["ignored"] == []


def test_an_unread_log_is_split_by_marking_lines(run, page, serve):
    write(
        run / "job.log", "".join(f"tick {n}\nzz: w{n}\nmore\nvv: {n % 2}\nidle\n" for n in range(6))
    )
    page.goto(serve(run).url)
    page.get_by_role("link", name="job.log").click()
    uses = {1: "Gives the step", 2: "Starts a sample, and a text", 4: "Labels a one-line value"}
    for line, use in uses.items():
        page.get_by_label(f"Line {line}", exact=True).select_option(label=use)
        expect(page.get_by_label(f"Line {line + 5}", exact=True)).not_to_have_value("")
    page.get_by_role("button", name="Fields").click()
    for name, role in {"zz": "Model's text", "vv": "Score", "step": "Step"}.items():
        page.get_by_label(f"Use {name} as").select_option(label=role)
        expect(page.locator(".assigned").get_by_label(f"Use {name} as")).to_be_visible()
    page.get_by_role("button", name="Save to run.json").click()
    page.get_by_role("link", name="Rollouts", exact=True).click()
    made = [(r["messages"][-1]["content"], r["score"], r["step"]) for r in export(run)]
    assert made == [(f"w{n}\nmore", n % 2, n) for n in range(6)]


def test_the_reader_leads_to_the_raw_log_and_the_panel(run, page, serve):
    write(run / "train.log", logs.LOGS["rules"])
    key = export(run)[4]["key"]
    page.goto(f"{serve(run).url}#rollout={key}&pane=raw")
    expect(page.locator(".raw").first).to_contain_text("step 2 | loss 0.2")
    page.get_by_role("link", name="How this was read").first.click()
    expect(page.get_by_label("Use Response as")).to_have_value("content_completion")


@pytest.mark.parametrize("is_detected", [False, True])
def test_a_manifest_written_or_edited_by_hand_keeps_its_edits(run, serve, is_detected):
    answers(run)
    if is_detected:
        dash("detect", run)
    else:
        write_manifest(run, SOURCE | {"notes": "Mine.", "owner": "me"})
    data = json.loads((run / "run.json").read_text()) | {"run_id": "mine", "remark": [1, 2]}
    data["rollout_sources"].append(SOURCE | {"name": "Kept", "where": {"a": 1}})
    write_json(run / "run.json", data)
    before, server = (run / "run.json").read_bytes(), serve(run)
    reading = {"format": "prompt_completion"} | RIGHT
    request = {"source": only_source(server), "reading": reading, "action": "save"}
    assert server.post("reading", request | {"saved": {"fields": {}}})[0] == 409
    assert server.post("reading", request)[1]["backup"] == "run.json.bak"
    assert (run / "run.json.bak").read_bytes() == before
    after = json.loads((run / "run.json").read_text())
    assert (after["run_id"], after["remark"]) == ("mine", [1, 2])
    assert saved(run)[1:] == data["rollout_sources"][1:]
    assert saved(run)[0]["fields"] == RIGHT["fields"]
    assert is_detected or (saved(run)[0]["notes"], saved(run)[0]["owner"]) == ("Mine.", "me")


def test_a_manifest_with_a_slip_in_it_is_left_alone(run, serve):
    answers(run)
    write_manifest(run, SOURCE)
    server = serve(run)
    request = {"source": only_source(server), "reading": SOURCE | RIGHT, "action": "save"}
    write(run / "run.json", half := '{"rollout_sources": [')
    assert server.post("reading", request)[0] == 409
    assert (run / "run.json").read_text() == half


def test_a_second_text_and_a_joined_prompt_are_chosen(run, page, serve):
    write_jsonl(run / "a.jsonl", ({"ref": f"k{n}", "u": f"u{n}", "v": f"v{n}"} for n in range(4)))
    write_jsonl(run / "b.jsonl", ({"key": f"k{n}", "w": f"w{n}"} for n in reversed(range(4))))
    page.goto(serve(run).url + "#view=files&file=a.jsonl")
    choose(page, "Use u as", "Model's text")
    choose(page, "Use v as", "Another model's text")
    choose(page, "Add fields from", "b.jsonl")
    choose(page, "Use other file \u203a w as", "Prompt")
    expect(page.get_by_role("group", name="Preview")).to_contain_text("v0")
    save(page)
    assert sorted(exchanges(run)) == [[f"w{n}", f"{c}{n}"] for n in range(4) for c in "uv"]


def test_a_source_is_dropped_and_put_back(run, page, serve):
    answers(run)
    write_manifest(run, SOURCE)
    page.goto(serve(run).url + "#view=files&source=Answers")
    page.get_by_role("button", name="Stop reading this").click()
    unread = page.get_by_role("link", name="answers.jsonl").first
    expect(unread).to_be_visible()
    assert saved(run) == []
    expect(page.get_by_text("puts it back")).to_be_visible()
    unread.click()
    page.get_by_role("button", name="Save to run.json").click()
    eventually(lambda: [source["fields"] for source in saved(run)] == [SOURCE["fields"]])


def test_a_copy_of_a_dropped_source_is_not_said_to_be_covered(run, serve):
    rows = [{"prompt": logs.question(n), "response": logs.answer(n)} for n in range(12)]
    write_jsonl(run / "results.jsonl", rows)
    write_json(run / "results.json", rows)
    dash("detect", run)
    server = serve(run)

    def reason():
        return {i["path"]: i["reason"] for i in server.get("files")["ignored"]}["results.json"]

    assert reason() == "repeats the rollouts of results.jsonl"
    assert server.post("reading", {"source": saved(run)[0]["name"], "action": "remove"})[0] == 200
    assert reason() == "repeats the rollouts of results.jsonl, which is no longer read"
    reading = server.post("reading", {"file": "results.jsonl"})[1]["reading"]
    request = {"file": "results.jsonl", "reading": reading, "action": "save"}
    assert server.post("reading", request)[0] == 200
    assert reason() == "repeats the rollouts of results.jsonl"


@pytest.mark.parametrize(("scope", "kept"), [("only", [1]), ("others", [0, 2])])
def test_one_file_of_a_source_is_kept_or_left_out(run, serve, scope, kept):
    for n in range(3):
        write_jsonl(run / f"part{n}.jsonl", [{"question": "Why?", "draft": f"Draft {n}"}])
    write_manifest(run, SOURCE | {"glob": "part*.jsonl"})
    server = serve(run)
    request = {"source": "Answers", "sample": "part1.jsonl", "scope": scope, "action": "save"}
    assert server.post("reading", request)[0] == 200
    assert exchanges(run) == [["Why?", f"Draft {n}"] for n in kept]
    unread = server.post("reading", {"action": "list"})[1]["files"]
    assert unread == [f"part{n}.jsonl" for n in range(3) if n not in kept]


def test_turns_a_share_and_a_filter_are_chosen(run, page, serve):
    moves = [{"m": "up", "o": "wall"}, {"m": "left", "o": "door"}]
    rows = ({"x": moves, "p": n, "t": 4, "k": "ab"[n % 2]} for n in range(4))
    write_jsonl(run / "a.jsonl", rows)
    write_manifest(
        run, {"name": "A", "file": "a.jsonl", "format": "raw_text", "fields": {"content": "k"}}
    )
    page.goto(serve(run).url + "#view=files&source=A")
    choose(page, "Use x \u203a each of 2 \u203a m as", "Model's turns, in one rollout")
    choose(page, "Use x \u203a each of 2 \u203a o as", "Result of each turn")
    choose(page, "Use p as", "Score")
    choose(page, "Use t as", "Divide the score by it")
    choose(page, "Use k as", "Leave out this value")
    save(page)
    assert exchanges(run) == [["up", "wall", "left", "door"]] * 2
    assert [rollout["score"] for rollout in export(run)] == [0.25, 0.75]


def test_a_log_is_split_by_line_and_by_a_label_within_lines(run, page, serve):
    write(run / "job.log", "".join(f"zz {word} ~~ yy {word}s\n" for word in ("ab", "cd", "ef")))
    page.goto(serve(run).url + "#view=files&file=job.log")
    choose(page, "One sample is", "Each line")
    expect(page.get_by_text("3 records → 3 rollouts")).to_be_visible()
    choose(page, "Line 1", "Starts a sample, and a text")
    page.get_by_label("Label within a line").fill("~~ yy")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_label("Remove ...~~ yy")).to_be_visible()
    page.get_by_role("button", name="Fields").click()
    choose(page, "Use zz as", "Prompt")
    choose(page, "Use yy as", "Model's text")
    save(page)
    assert exchanges(run) == [[word, word + "s"] for word in ("ab", "cd", "ef")]


def test_another_tools_run_json_is_kept_and_ours_can_be_saved_twice(run, serve):
    answers(run)
    write_json(run / "run.json", {"status": "COMPLETED"})
    server = serve(run)
    for text in "final", "draft":
        reading = {"format": "raw_text", "fields": {"content": text}}
        request = {"action": "save", "source": only_source(server), "reading": reading}
        assert server.post("reading", request)[0] == 200
    assert json.loads((run / "run.json").read_text()) == {"status": "COMPLETED"}
    assert export(run)[0]["messages"][-1]["content"] == "Draft 0"


def test_one_run_of_a_folder_is_corrected_alone(run, serve):
    for name in "a", "b":
        answers(run / name)
        write_json(run / name / "config.json", {"lr": name})
    server = serve(run)
    reading = {"format": "raw_text", "fields": {"content": "a"}}
    name = server.get("files")["sources"][1]["name"]
    assert server.post("reading", {"action": "save", "source": name, "reading": reading})[0] == 200
    eventually(lambda: server.get("files")["sources"][1]["fields"] == reading["fields"])
    assert server.get("files")["sources"][0]["fields"] != reading["fields"]


def test_saving_has_the_guards_of_notes_and_reads_only_listed_files(run, serve):
    answers(run)
    write(run / "secrets.txt", "made-up")
    write(run.parent / "outside.jsonl", "{}\n")
    server = serve(run)
    request = {"action": "save", "source": only_source(server), "reading": SOURCE | RIGHT}
    foreign = {"Content-Type": "application/json", "Sec-Fetch-Site": "cross-site"}
    assert server.request("api/reading", json.dumps(request).encode(), foreign)[0] == 403
    assert server.request("api/reading", json.dumps(request).encode())[0] == 415
    for file in "secrets.txt", "../outside.jsonl":
        assert server.post("reading", {"file": file})[0] == 404
    for reading in (
        {"join": {"file": "secrets.txt", "on": "a"}},
        {"fields": {}},
        {"text_log": {"x": 1}},
    ):
        assert server.post("reading", request | {"reading": SOURCE | reading})[0] == 400
    assert not (run / "run.json").exists()


@pytest.mark.parametrize(
    ("name", "text", "split", "texts"),
    [
        ("a.dump", "ab</s>cd</s>ef</s>\n", "Each text that ends in </s>", ["ab", "cd", "ef"]),
        ("a.html", "<html><p>ab &amp; cd</p></html>\n", "The page's text", ["ab & cd"]),
    ],
)
def test_a_file_without_sample_lines_is_converted(run, page, serve, name, text, split, texts):
    write(run / name, text)
    page.goto(serve(run).url + f"#view=files&file={name}")
    choose(page, "One sample is", split)
    expect(page.get_by_role("group", name="Preview")).to_contain_text(texts[0])
    save(page)
    assert exchanges(run) == [[one] for one in texts]


def several_models(run):
    for shift, model in enumerate(("north", "south", "west"), 1):
        rows = (
            {"question": logs.question(n), "response": logs.answer(n + 20 * shift), "score": 3}
            | ({"step": 7} if model == "west" else {})
            for n in range(12)
        )
        write_jsonl(run / f"{model}.jsonl", rows)
    write_jsonl(run / "chats.jsonl", ({"completion": logs.answer(n), "score": 1} for n in range(9)))


def test_one_correction_serves_the_similar_sources_and_keeps_what_is_their_own(run, page, serve):
    several_models(run)
    page.goto(serve(run).url + "#view=files&source=north")
    page.get_by_label("Use score as").select_option(label="—")
    expect(page.get_by_text("not saved")).to_be_visible()
    page.get_by_label("Also for 2 similar sources").check()
    expect(page.get_by_label("Also for 2 similar sources")).to_be_checked()
    with page.expect_response(lambda response: '"save"' in (response.request.post_data or "")):
        page.get_by_role("button", name="Save to run.json").click()
    made = {(r["source"], r["score"], r["step"]) for r in export(run)}
    assert made == {
        ("north", None, None),
        ("south", None, None),
        ("west", None, 7),
        ("chats", 1, None),
    }


def test_similar_sources_are_stopped_and_similar_files_read_together(run, page, serve):
    several_models(run)
    server = serve(run)
    page.goto(server.url + "#view=files&source=south")
    page.get_by_label("Also for 2 similar sources").check()
    page.get_by_role("button", name="Stop reading these").click()
    eventually(lambda: len(server.get("files")["sources"]) == 1)
    page.get_by_role("link", name="Read it anyway").first.click()
    page.get_by_label("Also for 2 similar files").check()
    expect(page.get_by_label("Also for 2 similar files")).to_be_checked()
    page.get_by_role("button", name="Save to run.json").click()
    eventually(lambda: len(server.get("files")["sources"]) == 4)
    assert server.get("files")["ignored"] == []


def test_a_logs_lines_are_marked_as_the_turns_of_one_episode(run, page, serve):
    turn = "seen: w{0}\ndid: go {0}\n"
    write(
        run / "job.log", "".join(f"try {n}\n" + turn.format(n) + turn.format(9) for n in range(4))
    )
    write_manifest(
        run,
        {"name": "x", "file": "job.log", "format": "raw_text"}
        | {"text_log": {}, "fields": {"content": "text"}},
    )
    page.goto(serve(run).url + "#view=files&source=x")
    page.get_by_role("button", name="Log lines").click()
    choose(page, "Line 1", "Starts a sample")
    choose_rare(page, 2, "Begins a tool's result")
    choose(page, "Line 3", "Begins a model's turn")
    with page.expect_response(lambda response: '"save"' in (response.request.post_data or "")):
        page.get_by_role("button", name="Save to run.json").click()
    made = [[(m["role"], m["content"]) for m in r["messages"]] for r in export(run)]
    last = [("tool", "w9"), ("assistant", "go 9")]
    assert made == [[("tool", f"w{n}"), ("assistant", f"go {n}"), *last] for n in range(4)]


def test_a_counter_below_each_sample_needs_the_top_and_a_step_line_sets_the_step(run, page, serve):
    write(run / "job.log", "".join(f"w{n}\ntick {n}\n====\n" for n in range(5)))
    page.goto(serve(run).url)
    page.get_by_role("link", name="job.log").click()
    for line, use in {3: "Starts a sample", 2: "Gives the step"}.items():
        page.get_by_label(f"Line {line}", exact=True).select_option(label=use)
        expect(page.get_by_label(f"Line {line + 3}", exact=True)).not_to_have_value("")
    page.get_by_label("The text above the first start is a sample").check()
    page.get_by_role("button", name="Fields").click()
    page.get_by_label("Use text as").select_option(label="Model's text")
    expect(page.get_by_role("group", name="Preview")).to_contain_text("w0")
    with page.expect_response(lambda response: '"save"' in (response.request.post_data or "")):
        page.get_by_role("button", name="Save to run.json").click()
    assert saved(run)[0]["fields"] == {"step": "step", "content_completion": "text"}
    assert len(export(run)) == 5


def test_a_table_that_was_taken_for_metrics_can_be_read_as_rollouts(run, page, serve):
    moves = [["ls", "ok"], ["cat", "ok"]]
    rows = ({"step": n, "loss": n / 9, "log": [{"at": 0}, {"moves": moves}]} for n in range(9))
    write_jsonl(run / "metrics.jsonl", rows)
    page.goto(serve(run).url + "#view=files")
    page.get_by_role("link", name="Read it as rollouts").click()
    name = "log › each of 2 › moves › each of 2"
    page.get_by_label(f"Use {name} as", exact=True).select_option(
        label="Model's turns, in one rollout"
    )
    page.get_by_role("group", name="Preview").get_by_text("cat").wait_for()
    expect(page.locator('.reading-message[data-role="assistant"]', has_text="ok")).to_have_count(2)


def test_a_log_that_was_read_for_its_metrics_can_be_read_as_rollouts(run, page, serve):
    lines = (f"{{'loss': 0.{n}, 'epoch': {n}}}\nguess: {n}{n}\n" for n in range(1, 9))
    write(run / "job.out", "".join(lines))
    server = serve(run)
    assert server.get("files")["metrics_files"] == ["job.out"]
    page.goto(server.url + "#view=files")
    page.get_by_role("link", name="Read it as rollouts").click()
    expect(page.get_by_label("Line 2", exact=True)).to_be_visible()


def test_a_correction_skips_the_similar_sources_that_it_does_not_fit(run, serve):
    several_models(run)
    write_jsonl(run / "marks.jsonl", ({"question": logs.question(n), "m": 1} for n in range(12)))
    server = serve(run)

    def save(fields, **more):
        reading = server.post("reading", {"source": "west"})[1]["reading"]
        reading |= {"fields": reading["fields"] | fields, **more}
        request = {"source": "west", "reading": reading, "to_all": True, "action": "save"}
        return server.post("reading", request)[1]["unfit"]

    assert save({"score": "step"}) == 2
    assert save({"score": "$joined.m"}, join={"file": "marks.jsonl", "on": "question"}) == 2
    scores = {r["source"]: r["score"] for r in export(run)}
    assert (scores["north"], scores["south"], scores["west"]) == (3, 3, 1)
