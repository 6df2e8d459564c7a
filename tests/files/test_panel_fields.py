"""Correcting which fields of a record are read, and in which files, by clicking."""

import pytest
from playwright.sync_api import expect

from files.panel_steps import choose, exchanges, press, save, saved, tick
from support import eventually, export, write_json, write_jsonl, write_manifest

TEXT = "Model's text"


def source(name, text, file=None, **roles):
    fields = {"content_completion": text} | roles
    file = file or f"{name}.jsonl"
    return {"name": name, "file": file, "format": "prompt_completion", "fields": fields}


@pytest.fixture
def panel(run, page, serve):
    """Write the sources, and open the first."""

    def show(*sources):
        write_manifest(run, *sources)
        page.goto(f"{serve(run).url}#view=files&source={sources[0]['name']}")
        return page.get_by_role("group", name="Preview")

    return show


def test_a_tuples_items_are_chosen_by_place(run, page, panel):
    write_jsonl(run / "a.jsonl", [{"k": "x", "acts": [["sh", "ls", "two"], ["sh", "pwd", "/"]]}])
    panel(source("a", "k"))
    choose(page, "Use acts › each of 2 › item 2 as", "Model's turns, in one rollout")
    choose(page, "Use acts › each of 2 › item 3 as", "Result of each turn")
    save(page)
    assert exchanges(run) == [["ls", "two", "pwd", "/"]]


def test_a_lists_last_item_is_chosen_and_the_roles_of_each_item_go(run, page, panel):
    tries = [{"say": "hm", "ask": "one?", "r": 0}, {"say": "yes", "ask": "two?", "r": 1}]
    write_jsonl(run / "a.jsonl", [{"tries": tries}])
    panel(source("a", "tries[].say", content_prompt="tries[].ask", score="tries[].r"))
    press(page, "Show the items of tries one by one")
    choose(page, "Use tries › last item › say as", TEXT)
    save(page)
    assert saved(run)[0]["fields"] == {"content_completion": "tries[-1].say"}
    assert exchanges(run) == [["yes"]]


def test_a_maps_values_become_rollouts_and_its_keys_filter_them(run, page, panel):
    write_jsonl(
        run / "a.jsonl", [{"k": 1, "by": {"note": "-", "oak": "o", "elm": "e", "ash": "a"}}]
    )
    panel(source("a", "k"))
    press(page, "Show the items of by together")
    choose(page, "Use by › each of 4 as", TEXT)
    choose(page, "Use by › each one's key as", "Leave out this value")
    tick(page, "elm")
    save(page)
    assert exchanges(run) == [["o"], ["a"]]


@pytest.mark.parametrize(
    ("record", "field", "role"),
    [
        ({"say_1": "a", "say_2": "b", "say_3": "c"}, "each of say_1 to say_3", "in one rollout"),
        (
            {"days": [{"talk": [{"s": "a"}, {"s": "b"}]}, {"night": 1}, {"talk": [{"s": "c"}]}]},
            "days › each of 3 › talk › each of 2 › s",
            "across all lists",
        ),
    ],
)
def test_numbered_fields_and_nested_lists_become_turns(run, page, panel, record, field, role):
    write_jsonl(run / "a.jsonl", [{"k": "x"} | record])
    panel(source("a", "k"))
    choose(page, f"Use {field} as", f"Model's turns, {role}")
    save(page)
    assert exchanges(run) == [["a", "b", "c"]]


def test_texts_are_joined_and_one_that_holds_json_can_be_chosen(run, page, panel):
    write_jsonl(run / "a.jsonl", [{"p": "Rules.", "q": "Go?", "r": "Yes.", "s": '{"to": "B"}'}])
    panel(source("a", "r", content_prompt="p"))
    choose(page, "Use q as", "Add to the prompt")
    choose(page, "Use s as", "Add to the model's text")
    save(page)
    assert exchanges(run) == [["Rules.\n\nGo?", 'Yes.\n\n{"to": "B"}']]


def test_a_text_is_cut_past_its_worked_examples(run, page, panel):
    example = "Ask: moon? Say:far. Ask: "
    write_jsonl(run / "a.jsonl", ({"t": f"{example}{w}? Say:{w}. Say:done"} for w in ("ox", "yak")))
    panel(source("a", "t"))
    choose(page, "Use t as", "Prompt, then model's text")
    choose(page, "The model's text begins after", "the first “Say:” past the examples")
    save(page)
    assert exchanges(run) == [[f"{example}{w}? ", f"{w}. Say:done"] for w in ("ox", "yak")]


def test_a_role_is_shown_wherever_its_field_is(run, page, panel):
    wide = {f"c{letter}": 0 for letter in "abcdefghijkl"}
    write_jsonl(run / "a.jsonl", [wide | {"Out": [{"role": "assistant", "content": "Hi."}]}])
    panel(source("a", "out[-1].content", id="$path[-1]"))
    rows = page.locator(".reading-row")
    expect(rows.first).to_contain_text("Hi.")
    expect(rows.first.get_by_role("combobox")).to_have_value("content_completion")
    expect(page.get_by_label("Use the file's name as")).to_have_value("id")


def test_other_texts_get_their_scores_and_renew_a_source_that_reads_one(run, page, panel):
    row = {"q_en": "Hi?", "out_en": "en", "ok_en": 1, "q_fr": "Salut?", "out_fr": "fr", "ok_fr": 2}
    write_jsonl(run / "a.jsonl", [row | {"out_de": "de", "out_it": "it", "mark": 3}])
    panel(
        source("a", "out_en", content_prompt="q_en", score="ok_en"),
        source("it", "out_it", "a.jsonl"),
    )
    page.get_by_label("Find a field").fill("out")
    press(page, "Use these 3 as other models' texts")
    expect(page.get_by_label("The score of out_fr")).to_have_value("ok_fr")
    choose(page, "The score of out_de", "mark")
    save(page)
    made = {(r["source"], r["messages"][0]["content"], r["score"]) for r in export(run)}
    assert made == {
        ("a", "Hi?", 1),
        ("a/out_fr", "Salut?", 2),
        ("a/out_de", "Hi?", 3),
        ("it", "Hi?", None),
    }


def test_empty_replies_are_remarked_on_and_left_out(run, page, panel):
    write_jsonl(
        run / "a.jsonl", ({"r": "Yes." if n < 60 else [" ", None][n % 2]} for n in range(90))
    )
    expect(panel(source("a", "r"))).to_contain_text("empty in 30 of 90 rollouts")
    press(page, "Leave them out")
    save(page)
    assert len(export(run)) == 60


@pytest.mark.parametrize(
    ("way", "left"), [("equal prompt and reply", 3), ("equal replies", 2), ("each k", 1)]
)
def test_what_counts_as_a_repeat_is_chosen(run, page, panel, way, left):
    rows = (
        {"k": "x", "n": n, "p": p, "r": r * 300}
        for n, (p, r) in enumerate(["ab", "ab", "cb", "cd"])
    )
    write_jsonl(run / "a.jsonl", rows)
    panel(source("a", "r", content_prompt="p"))
    choose(page, "Repeats", f"Count {way} once")
    expect(page.get_by_text(f"4 records → {left} rollout")).to_be_visible()
    save(page)
    assert len(export(run)) == left


def test_a_source_is_joined_in_order_where_its_texts_match_only_in_part(run, page, panel):
    write_jsonl(run / "a.jsonl", ({"r": f"r{n}"} for n in range(10)))
    write_jsonl(run / "b.jsonl", ({"p": f"p{n}", "s": f"r{n}" + "!" * (n > 6)} for n in range(10)))
    panel(source("a", "r"), source("b", "s"))
    choose(page, "Add fields from", "b.jsonl")
    choose(page, "Match b.jsonl", "r equals s")
    expect(page.get_by_text("3 of 10 records find no partner")).to_be_visible()
    choose(page, "Match b.jsonl", "Do not use it")
    choose(page, "Add fields from", "b.jsonl")
    choose(page, "Use other file › p as", "Prompt")
    save(page)
    assert all([f"p{n}", f"r{n}"] in exchanges(run) for n in range(10))


def test_like_sources_follow_by_their_own_names_and_can_be_unticked(run, page, panel):
    tongues = ("fi", "sv", "da")
    for own in tongues:
        row = {"n": 1, "m": 2, "k": 3, "q_en": "en?", f"q_{own}": f"{own}?", f"out_{own}": own}
        write_jsonl(run / f"{own}.jsonl", [row])
    panel(*(source(own, f"out_{own}", content_prompt="q_en") for own in tongues))
    choose(page, "Use q_fi as", "Prompt")
    tick(page, "Also for 2 similar sources")
    tick(page, "da")
    save(page)
    assert sorted(exchanges(run)) == [["en?", "da"], ["fi?", "fi"], ["sv?", "sv"]]


def test_a_correction_reaches_the_other_runs_of_a_folder(run, page, serve):
    for name in "a", "b":
        write_jsonl(run / name / "out.jsonl", [{"r": "wrong", "s": name}])
        write_manifest(run / name, source("out", "r"))
    page.goto(serve(run).url + "#view=files&source=a: out")
    choose(page, "Use s as", TEXT)
    tick(page, "Also for 1 similar source")
    save(page)
    assert sorted(exchanges(run)) == [["a"], ["b"]]


def test_a_run_whose_only_source_was_stopped_stays_stopped(run, page, serve):
    for name in "a", "b":
        rows = [{"prompt": f"Why {n}?", "response": f"Because of {name}{n}."} for n in range(3)]
        write_jsonl(run / name / "out.jsonl", rows)
    server = serve(run)
    page.goto(server.url + "#view=files")
    page.get_by_role("link", name="How this was read").first.click()
    page.get_by_role("button", name="Stop reading this").click()
    eventually(lambda: len(server.get("files")["sources"]) == 1)
    assert [reply for _, reply in exchanges(run)] == [f"Because of b{n}." for n in range(3)]


def test_a_new_list_of_records_keeps_the_roles_that_still_fit(run, page, panel):
    groups = {name: {"x": {"r": f"{name}x", "ok": 1}, "y": {"r": f"{name}y"}} for name in "ab"}
    write_json(run / "a.json", groups)
    panel(source("a", "r", "a.json", score="ok") | {"records": "a.*"})
    choose(page, "One record is", "Each of the 2 in each entry")
    save(page)
    assert [rollout["score"] for rollout in export(run)] == [1, None, 1, None]


@pytest.mark.parametrize(
    "choices",
    [
        {"other_fields": {"s": "score"}},
        {"other_texts": ["s"], "other_fields": {"s": {"score": 3}}},
        {"reading": {"fields": {"content": {"path": "r", "after": ":", "nth": "2"}}}},
        {"reading": {"text_log": {"labels": ["...{line}?"]}}},
        {"reading": {"text_log": {}, "fields": {"score": 5}}},
        {"reading": {"text_log": {"labels": 5}}, "unmark": "x"},
        {"reading": {"where": 5, "fields": {"content": "s"}}, "former_text": "r"},
        {"reading": {"fields": {"content_completion": "$completion"}}},
    ],
)
def test_a_malformed_choice_is_refused(run, serve, choices):
    write_jsonl(run / "a.jsonl", [{"r": "a", "s": "b"}])
    write_manifest(run, source("a", "r"))
    assert serve(run).post("reading", {"source": "a"} | choices)[0] == 400


def saving(server, name, change, **choices):
    reading = server.post("reading", {"source": name})[1]["reading"] | change
    return server.post("reading", {"source": name, "reading": reading, "action": "save"} | choices)


def test_a_new_list_does_not_cost_a_similar_source_its_score(run, serve):
    for name, score in ("a", "reward"), ("b", "grade"):
        write_json(run / f"{name}.json", {k: [{"r": k, score: 1}] for k in ("train", "test")})
    write_manifest(
        run,
        source("a", "r", "a.json", score="reward") | {"records": "train[]"},
        source("b", "r", "b.json", score="grade") | {"records": "train[]"},
    )
    assert saving(serve(run), "a", {"records": "test[]"}, to_all=True)[1]["unfit"] == 0
    assert [rollout["score"] for rollout in export(run)] == [1, 1]
    assert [entry["records"] for entry in saved(run)] == ["test[]", "test[]"]


def test_another_text_is_not_added_to_a_similar_source_that_lacks_it(run, serve):
    write_jsonl(run / "a.jsonl", [{"r": "one", "s": "two"}])
    write_jsonl(run / "b.jsonl", [{"r": "three"}])
    write_manifest(run, source("a", "r"), source("b", "r"))
    answer = saving(serve(run), "a", {}, to_all=True, other_texts=["s"])[1]
    assert (answer["unfit"], answer["unfit_names"]) == (1, ["b"])
    assert [entry["name"] for entry in saved(run)] == ["a", "a/s", "b"]


def test_another_text_that_has_a_source_keeps_its_score(run, serve):
    write_jsonl(run / "a.jsonl", [{"r": "one", "s": "two", "x": 1, "y": 0.5}])
    write_manifest(run, source("a", "r", score="x"), source("b", "s", "a.jsonl", score="y"))
    assert saving(serve(run), "a", {}, other_texts=["s"])[0] == 200
    assert [rollout["score"] for rollout in export(run)] == [1, 0.5]


def test_a_second_reading_of_the_same_texts_is_refused(run, serve):
    write_jsonl(run / "a.jsonl", [{"r": "one"}])
    write_manifest(run, source("a", "r"))
    assert saving(serve(run), "a", {}, is_second=True)[0] == 409
    assert len(export(run)) == 1


def test_suggestions_about_a_list_go_with_it(run, page, panel):
    write_json(run / "a.json", {key: [{"r": key, "n": 1}] for key in ("train", "test")})
    scored = source("a", "r", score="n") | {"label": "The score is n", "records": "train[]"}
    panel(source("a", "r", "a.json") | {"records": "train[]", "alternatives": [scored]})
    expect(page.get_by_text("The score is n")).to_be_visible()
    choose(page, "One record is", "Each of the 1 in test")
    expect(page.get_by_text("The score is n")).to_have_count(0)


def asked(count):
    replies = [{"r": f"r{n}", "ok": n, "kind": "x" if n else "y"} for n in range(4)]
    return {"at": 7, "asks": [{"q": f"q{n}"} for n in range(count)], "replies": replies}


@pytest.mark.parametrize(
    ("document", "records", "count"),
    [
        (asked(4), "replies[]", 4),
        (asked(2), "replies[]", 2),
        ({"data": asked(2)}, "data.replies[]", 2),
        ({"runs": [asked(2)]}, "runs[].replies[]", 2),
    ],
)
def test_prompts_are_taken_from_a_list_above_the_records(
    run, page, panel, document, records, count
):
    write_json(run / "a.json", document)
    rest = {"records": records, "where": {"kind": "x"}, "unique": "$digest"}
    panel(source("a", "r", "a.json", score="ok", step="$parent.at") | rest)
    choose(page, f"Use above the list › asks › each of {count} › q as", "Prompt")
    save(page)
    assert exchanges(run) == [[f"q{n * count // 4}", f"r{n}"] for n in (1, 2, 3)]
    assert [(r["score"], r["step"]) for r in export(run)] == [(n, 7) for n in (1, 2, 3)]


def test_a_list_above_that_does_not_pair_with_the_records_is_refused(run, page, panel):
    write_json(run / "a.json", asked(3))
    panel(source("a", "r", "a.json") | {"records": "replies[]"})
    choose(page, "Use above the list › asks › each of 3 › q as", "Prompt")
    expect(page.get_by_role("alert")).to_contain_text("cannot be shared evenly among 4")


def test_prompts_are_joined_from_the_list_in_a_document(run, page, panel):
    write_jsonl(run / "a.jsonl", ({"k": f"k{n}", "r": f"r{n}"} for n in range(4)))
    tasks = [{"name": f"k{n}", "w": f"w{n}"} for n in reversed(range(4))]
    write_json(run / "b.json", {"version": 2, "tasks": tasks})
    panel(source("a", "r"), source("b", "name", "b.json") | {"records": "tasks[]"})
    choose(page, "Add fields from", "b.json")
    choose(page, "Use other file › w as", "Prompt")
    save(page)
    assert all([f"w{n}", f"r{n}"] in exchanges(run) for n in range(4))


def test_alternatives_for_different_roles_add_up(run, page, panel):
    write_jsonl(run / "a.jsonl", [{"p": "ask", "r": "draft", "s": "final", "x": 1, "y": 2}])
    own = source("a", "r", content_prompt="p", score="x")
    others = [
        own | {"label": "Other score", "fields": own["fields"] | {"score": "y"}},
        own | {"label": "Other text", "fields": own["fields"] | {"content_completion": "s"}},
        {"label": "No prompt", "format": "raw_text", "fields": {"content": "r", "score": "x"}},
    ]
    panel(own | {"alternatives": others})
    for other in others:
        press(page, other["label"])
    expect(page.locator(".reading-choice[aria-pressed=true]")).to_have_count(3)
    save(page)
    assert (exchanges(run), export(run)[0]["score"]) == ([["final"]], 2)


def test_another_split_keeps_the_step_in_the_files_name(run, page, panel):
    (run / "samples-100.txt").write_text("Human: Hello\nAI: Good day\n")
    split = {"text_log": {"start": ["Human:"], "labels": ["Human:", "AI:"]}}
    panel(source("a", "AI", "samples-100.txt", step_from_path=True) | split)
    choose(page, "One sample is", "The whole file")
    save(page)
    assert [rollout["step"] for rollout in export(run)] == [100]
    assert "Hello" in exchanges(run)[0][0]
