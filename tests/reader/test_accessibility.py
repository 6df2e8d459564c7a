import pytest

from support import REPOSITORY

AXE = REPOSITORY / "node_modules" / "axe-core" / "axe.min.js"
AUDIT = """async () => (await axe.run(".reader")).violations.flatMap(
  ({ id, nodes }) => nodes.map(({ html, failureSummary }) => [id, html, failureSummary]))"""


def record(answer, reward):
    call = {"id": "c", "function": {"name": "bash", "arguments": {"command": "ls"}}}
    messages = [
        {"role": "system", "content": "Be brief.\n" * 30},
        {"role": "user", "content": "Count the files."},
        {"role": "assistant", "content": "", "reasoning": "List files.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "denied", "is_error": True},
        {"role": "assistant", "content": f"<think>So {answer} files</think>\n```\n{answer}\n```"},
    ]
    facts = {"reward": reward, "parts": {"right": reward}, "answer": "2", "seed": 7}
    return {"messages": messages, "group": "g", **facts}


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_pane_passes_axe(read, page, theme):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": 1280, "height": 1100})
    reader = read(record("two", 1), record("nine", 0))
    note = {"key": reader.keys["a"], "starred": True, "text": "Fine", "add_tags": ["good"]}
    reader.server.post("notes", note)
    reader.open(q="files", turn=3)
    page.evaluate(AXE.read_text(encoding="utf-8"))
    for key, drawn in ("n", "mark.current"), ("c", ".divergence"), ("d", "ins"), ("r", ".raw"):
        reader.press(key)
        reader(drawn).first.wait_for()
        assert page.evaluate(AUDIT) == []
