"""Every recipe in CUSTOMIZATION.md is applied, as printed, to a copied dashboard."""

import re
import sys

from playwright.sync_api import expect

from support import REPOSITORY, Server, chat, dash, write, write_jsonl, write_manifest

GUIDE = (REPOSITORY / "CUSTOMIZATION.md").read_text(encoding="utf-8")
FILE_NAME = r"`([\w/]+\.(?:json|css|html|js))`"


def test_the_shipped_guide_is_the_top_level_one():
    shipped = REPOSITORY / "src/rollout_dashboard/renderer/CUSTOMIZATION.md"
    assert shipped.read_text(encoding="utf-8") == GUIDE


def replace_once(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1, (path.name, old)
    write(path, text.replace(old, new))


def apply_recipes(directory):
    """A block applies to the first file that the text before it names."""
    recipes = GUIDE.partition("## Recipes")[2]
    for before, language, code in re.findall(r"(.*?)```(\w+)\n(.*?)```", recipes, re.DOTALL):
        path = directory / re.search(FILE_NAME, before.rpartition("###")[2])[1]
        if language == "diff":
            replace_once(path, *(line[1:] for line in code.splitlines()))
        else:
            with path.open("a", encoding="utf-8") as file:
                file.write(code)
    body, metadata = (
        f'<div class="reader-{slot}" data-slot="{slot}"></div>' for slot in ("body", "metadata")
    )
    replace_once(directory / "detail.html", metadata, "")
    replace_once(directory / "detail.html", body, metadata + body)


def test_every_recipe_works(page, run, visit):
    call = {"id": "c", "type": "function", "function": {"name": "seq", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        *chat("Count.", "Counting now."),
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "\n".join(f"n{n}." for n in range(100))},
    ]
    record = {"reward": 0, "rewards": {"correct": 0.75}, "verdict": "fair", "messages": messages}
    write_jsonl(run / "a.jsonl", [record | {"step": step} for step in (1, 2)])
    fields = {"content": "messages", "score": "reward", "step": "step"}
    write_manifest(run, {"file": "a.jsonl", "format": "conversation_list", "fields": fields})
    dash("detect", run)
    apply_recipes(run)
    for name in re.findall(FILE_NAME, GUIDE):
        assert (run / name).is_file()

    with Server([sys.executable, run / "dashboard.py"]) as server:
        visit(server)
        reader = page.locator(".reader")
        expect(page.locator(".rollout-row[aria-current] .row-line")).to_contain_text("0.75step 1")
        expect(page.get_by_role("link", name="Experiment")).to_have_css("color", "rgb(11, 110, 79)")
        answer = reader.get_by_text("Counting now.")
        expect(answer).to_have_css("font-family", re.compile("monospace"))
        expect(page.locator(".browser")).to_have_css("width", "576px")
        expect(reader.get_by_text("Be brief.")).to_be_hidden()
        expect(reader).to_contain_text("n50.")
        expect(reader).to_contain_text("Judge: fair")
        assert page.locator(".reader-metadata").bounding_box()["y"] < answer.bounding_box()["y"]
        page.get_by_role("link", name="Errors").click()
        expect(page.locator(".stat")).to_have_text("0ended in an error")
