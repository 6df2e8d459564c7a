"""Corrections that need a label such as `Reward[`, or another file's whole record."""

from playwright.sync_api import expect

from detect.runs import ask, say, write_files
from files.panel_steps import choose, exchanges, press, save, tick
from support import export, write, write_manifest

ROWS = range(6)


def test_values_in_brackets_are_marked_by_clicking(run, page, serve):
    replies = [f"Crate {n} has [some] pears.\nSo it is {n}." for n in ROWS]
    samples = (f"[TM]\n  Reward[{n % 2}]\n  Raw[{replies[n]}]\n" for n in ROWS)
    write(run / "job.log", "".join(samples) + "[TM] finished=True\n")
    source = {"name": "log", "file": "job.log", "format": "raw_text", "fields": {"content": "text"}}
    write_manifest(run, source | {"text_log": {"start": ["[TM]"]}})
    page.goto(f"{serve(run).url}#view=files&source=log")
    page.get_by_role("button", name="Log lines").click()
    choose(page, "Line 2", "Labels a one-line value")
    choose(page, "Line 3", "Labels a text")
    press(page, "Fields")
    choose(page, "Use Raw as", "Model's text")
    choose(page, "Use Reward as", "Score")
    expect(page.get_by_text("If others have it, tick “Leave out empty replies”.")).to_be_visible()
    tick(page, "Leave out empty replies")
    expect(page.get_by_text("could not be read")).to_have_count(0)
    save(page)
    assert exchanges(run) == [[reply] for reply in replies]
    assert [rollout["score"] for rollout in export(run)] == [n % 2 for n in ROWS]


def test_another_files_list_of_messages_becomes_the_prompt(run, page, serve):
    requests = [[{"role": "user", "content": ask(n)}] for n in ROWS]
    write_files(run, {"sent.json": requests, "got.json": [{"reply": say(n)} for n in ROWS]})
    source = {"name": "got", "file": "got.json", "format": "prompt_completion"}
    source |= {"fields": {"content_completion": "reply"}}
    write_manifest(run, source | {"join": {"file": "sent.json", "on": "$line"}})
    page.goto(f"{serve(run).url}#view=files&source=got")
    choose(page, "Use other file › the whole record as", "Prompt")
    save(page)
    assert exchanges(run) == [[ask(n), say(n)] for n in ROWS]
