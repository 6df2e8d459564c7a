"""A correction neither takes another source's texts away nor reads them a second time."""

import pytest
from playwright.sync_api import expect

from files.panel_steps import choose, exchanges, save, saved, tick
from support import write, write_json, write_jsonl, write_manifest

EVERY_TOPIC = "Each of the 2 in topics > each entry"
SPARE = "Each of the 2 in spare"


def source(name, file, text="r", **rest):
    fields = {"content_completion": text} | rest.pop("fields", {})
    return {"name": name, "file": file, "format": "prompt_completion", "fields": fields} | rest


def listed(file, topic, **rest):
    return source(f"{file}-{topic}", f"{file}.json", records=f"topics.{topic}[]", **rest)


def texts(run):
    return sorted(text for (text,) in exchanges(run))


def said(*lists):
    return sorted(f"{name}{n}" for name in lists for n in (1, 2))


@pytest.fixture
def panel(run, page, serve):
    """Write three documents with several lists and these sources, and open the first."""

    def show(*sources):
        for file in "abc":
            x, y, s = ([{"r": r, "q": r.upper(), "ok": 1} for r in said(file + k)] for k in "xys")
            write_json(run / f"{file}.json", {"topics": {"x": x, "y": y}, "spare": s})
        write_manifest(run, *sources)
        page.goto(f"{serve(run).url}#view=files&source={sources[0]['name']}")

    return show


def test_a_new_list_replaces_only_the_same_list_of_other_files(run, page, panel):
    panel(listed("a", "x"), listed("a", "y"), listed("b", "y"), listed("b", "x"), listed("c", "y"))
    choose(page, "One record is", SPARE)
    tick(page, "Also for")
    expect(page.locator(".reading-similar s")).to_have_text(["c-y"])
    tick(page, "2 other texts")
    expect(page.get_by_text("The change skips 3 ticked sources")).to_be_visible()
    save(page)
    assert texts(run) == said("as", "ay", "bs", "by", "cy")


def test_a_wider_list_takes_the_place_of_the_sources_within_it(run, page, panel):
    panel(listed("a", "x"), listed("a", "y"), listed("b", "y"), listed("b", "x"), listed("c", "y"))
    choose(page, "One record is", EVERY_TOPIC)
    tick(page, "Also for")
    expect(page.get_by_text("This includes every text of a-y, b-y.")).to_be_visible()
    save(page)
    assert [entry["name"] for entry in saved(run)] == ["a-x", "b-x", "c-y"]
    assert texts(run) == said("ax", "ay", "bx", "by", "cx", "cy")


def test_an_included_source_can_be_kept(run, page, panel):
    panel(listed("a", "x"), listed("a", "y"))
    choose(page, "One record is", EVERY_TOPIC)
    tick(page, "Stop reading 1 included source")
    expect(page.get_by_text("would count twice")).to_be_visible()
    save(page)
    assert texts(run) == said("ax", "ay", "ay")


def test_a_source_that_has_more_roles_is_warned_of_and_not_replaced(run, page, panel):
    scored = {"fields": {"score": "ok"}}
    panel(
        listed("a", "x"), listed("a", "y", **scored), listed("b", "x"), listed("b", "y", **scored)
    )
    choose(page, "One record is", EVERY_TOPIC)
    tick(page, "Also for")
    expect(page.get_by_text("This shares texts with a-y, so they would count")).to_be_visible()
    save(page)
    assert texts(run) == said("ax", "ay", "ay", "bx", "by")


def test_another_text_of_the_same_list_moves_with_it(run, page, panel):
    panel(listed("a", "x"), source("loud", "a.json", "q", records="topics.x[]"))
    choose(page, "One record is", SPARE)
    tick(page, "Also for 1 other text")
    save(page)
    assert texts(run) == said("AS", "as")


def test_a_new_text_reaches_every_list(run, page, panel):
    panel(listed("a", "x"), listed("b", "y"), listed("c", "x"))
    choose(page, "Use q as", "Model's text")
    tick(page, "Also for 2 similar sources")
    save(page)
    assert texts(run) == said("AX", "BY", "CX")


def test_a_new_text_does_not_replace_one_of_a_files_several(run, page, panel):
    for file in "ab":
        write_jsonl(run / f"{file}.jsonl", [{key: file + key for key in "rstu"}])
    panel(source("a", "a.jsonl"), source("bs", "b.jsonl", "s"), source("bt", "b.jsonl", "t"))
    choose(page, "Use u as", "Model's text")
    tick(page, "Also for 2 similar sources")
    save(page)
    assert texts(run) == ["au", "bs", "bt"]


def test_a_new_split_leaves_a_logs_other_kind_of_sample(run, page, panel):
    def kind(file, label):
        split = {"start": [f"{label}:"], "labels": [f"{label}:"], "one_line": [f"{label}:"]}
        return source(f"{file}-{label}", f"{file}.log", label, text_log=split)

    for file in "ab":
        write(run / f"{file}.log", f"train: {file}1\nmore\neval: {file}2\n")
    panel(kind("a", "train"), kind("b", "eval"), kind("b", "train"))
    page.get_by_role("button", name="Log lines").click()
    choose(page, "Line 2", "Ends the text above")
    tick(page, "Also for")
    tick(page, "1 other text")
    save(page)
    assert texts(run) == ["a1", "b1", "b2"]
    assert ["end" in entry["text_log"] for entry in saved(run)] == [True, False, True]
