"""What the synthetic agent says and does about each synthetic bug."""

from __future__ import annotations

import json
import random
from typing import Any, NamedTuple

_SUFFIXES = {"python": "py", "go": "go", "typescript": "ts"}
_TESTS = {"python": "pytest -q", "go": "go test ./...", "typescript": "npm test"}


class Bug(NamedTuple):
    language: str
    function: str
    symptom: str
    wrong: str
    right: str

    @property
    def report(self) -> str:
        return f"`{self.function}` {self.symptom}. Find the cause and fix it."


BUGS = (
    Bug("python", "median", "is wrong for unsorted lists", "list(values)", "sorted(values)"),
    Bug("python", "chunks", "drops the last short chunk", "len(rows) - size", "len(rows)"),
    Bug("python", "is_leap", "calls 1900 a leap year", "year % 4 == 0", "calendar.isleap(year)"),
    Bug("go", "clamp", "never returns its upper bound", "return high - 1", "return high"),
    Bug("go", "average", "rounds towards zero", "float64(sum / n)", "float64(sum) / float64(n)"),
    Bug("go", "isBlank", "is false for a tab", 'Trim(text, " ")', "TrimSpace(text)"),
    Bug("typescript", "ascending", "puts 10 before 9", ".sort()", ".sort((a, b) => a - b)"),
    Bug("typescript", "volume", "turns a setting of 0 into 50", "level || 50", "level ?? 50"),
)


def conversation(
    bug: Bug, chance: random.Random, *, passes: bool, edits: bool
) -> list[dict[str, Any]]:
    """OpenAI-shaped messages. With `edits`, the scaffold has an editing tool besides a shell."""
    file, tests = f"src/{bug.function}.{_SUFFIXES[bug.language]}", _TESTS[bug.language]
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": "You fix bugs in the repository at /repo. Run its tests."},
        {"role": "user", "content": bug.report},
    ]

    def act(thought: str, result: str, tool: str = "bash", **arguments: str) -> None:
        call = {"id": f"call_{len(messages)}", "type": "function"}
        function = {"name": tool, "arguments": json.dumps(arguments)}
        said = {"content": "", "reasoning_content": thought}
        messages.append(
            {"role": "assistant", **said, "tool_calls": [{**call, "function": function}]}
        )
        messages.append({"role": "tool", "content": result, "tool_call_id": call["id"]})

    if chance.random() < (0.2 if edits else 0.5):
        act("A search will find it.", "bash: rg: command not found", command=f"rg {bug.function}")
    act("First, where it is defined.", file, command=f"grep -rl {bug.function} src")
    act("Now the code itself.", f"14    {bug.wrong}", command=f"sed -n 14p {file}")
    if passes:
        thought = f"`{bug.wrong}` explains the report. It should be `{bug.right}`."
        if edits:
            act(thought, "1 replacement made", "edit", path=file, old=bug.wrong, new=bug.right)
        else:
            act(thought, "", command=f"sed -i '14c\\    {bug.right}' {file}")
        act("The tests will confirm it.", "6 passed", command=tests)
        summary = f"Fixed `{bug.function}`: `{bug.wrong}` is now `{bug.right}`. All 6 tests pass."
    else:
        for _ in range(chance.randint(1, 4)):
            act("The code looks right. The test may be flaky.", "1 failed, 5 passed", command=tests)
        summary = f"I found nothing wrong in `{bug.function}`. The failing test is probably flaky."
    messages.append(
        {"role": "assistant", "content": summary, "reasoning_content": "Time to sum up."}
    )
    return messages
