"""Saying in the page who speaks in a conversation."""

import pytest
from playwright.sync_api import expect

from files.panel_steps import choose, press, save, saved, tick
from rollout_dashboard.renderer.dashboard_lib.manifest import ManifestError, parse_source
from support import export, write_json, write_jsonl, write_manifest


def source(name, text, file):
    return {"name": name, "file": file, "format": "raw_text", "fields": {"content": text}}


def dialogues(run):
    return [[(m["role"], m["content"]) for m in rollout["messages"]] for rollout in export(run)]


def test_one_of_two_named_speakers_is_the_model(run, page, serve):
    turns = [{"role": "tutor", "text": "Why?"}, {"role": "pupil", "text": "Because."}]
    write_jsonl(run / "a.jsonl", [{"k": "x", "talk": turns}])
    write_manifest(run, source("a", "k", "a.jsonl"))
    page.goto(f"{serve(run).url}#view=files&source=a")
    choose(page, "Use talk as", "Whole conversation")
    choose(page, "The role of tutor", "Model")
    save(page)
    assert dialogues(run) == [[("assistant", "Why?"), ("user", "Because.")]]
    expect(page.get_by_label("The role of tutor")).to_have_value("assistant")


def test_arrays_of_turns_with_the_speaker_in_any_field(run, page, serve):
    for name in "a", "b":
        turns = [("rules", "Be brief."), ("in", f"Ask {name}"), ("out", f"Say {name}")]
        write_json(run / f"{name}.json", [{"content": text, "kind": who} for who, text in turns])
    write_manifest(run, *(source(name, "content", f"{name}.json") for name in "ab"))
    page.goto(f"{serve(run).url}#view=files&source=a")
    choose(page, "One record is", "The whole file")
    choose(page, "Use the whole record as", "Whole conversation")
    choose(page, "The role of rules", "System")
    choose(page, "The role of out", "Model")
    choose(page, "Use the file's name as", "Name")
    tick(page, "Also for 1 similar source")
    save(page)
    assert dialogues(run) == [
        [("system", "Be brief."), ("user", f"Ask {name}"), ("assistant", f"Say {name}")]
        for name in "ab"
    ]
    assert [rollout["id"] for rollout in export(run)] == ["a", "b"]


def test_a_reply_in_json_has_no_speakers(run, page, serve):
    write_jsonl(run / "a.jsonl", ({"k": f'{{"label": "{n}", "text": "So."}}'} for n in "xy"))
    write_manifest(run, source("a", "k", "a.jsonl"))
    page.goto(f"{serve(run).url}#view=files&source=a")
    expect(page.get_by_label("Use k as")).to_be_visible()
    expect(page.get_by_label("The role of x")).to_have_count(0)


def test_a_stopped_source_comes_back_though_it_is_named_like_a_secret(run, page, serve):
    write_jsonl(run / "answer_key.jsonl", [{"k": "x"}])
    write_manifest(run, source("a", "k", "answer_key.jsonl"))
    page.goto(f"{serve(run).url}#view=files&source=a")
    press(page, "Stop reading this")
    page.get_by_role("link", name="Read it anyway").click()
    page.get_by_role("button", name="Save to run.json").click()
    expect(page.get_by_role("button", name="Stop reading this")).to_be_visible()
    assert [entry["file"] for entry in saved(run)] == ["answer_key.jsonl"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"speaker": "who", "roles": {"tutor": "asistant"}}, "Did you mean 'assistant'"),
        ({"speaker": "who", "roles": ["tutor"]}, "roles must be an object"),
        ({"roles": {"tutor": "assistant"}}, "needs `speaker`"),
    ],
)
def test_roles_that_are_written_wrongly(spec, message):
    with pytest.raises(ManifestError, match=message):
        parse_source(source("a", {"path": "talk", **spec}, "a.jsonl"))
