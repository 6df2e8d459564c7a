"""`audit`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from .. import api
from ..renderer.dashboard_lib.runs.question import Question
from .asking import indexed_run
from .terminal import counted, say, say_json

_EXAMPLES, _LONGEST_QUERY, _LONGEST_ANSWER = 4, 160, 32
_FAULTS = {
    "right_unrewarded": "Right but unrewarded",
    "wrong_rewarded": "Wrong but rewarded",
    "inconsistent": "Same answer, different score",
}


def audit(options: Namespace) -> None:
    with indexed_run(options, ["*"]) as run:
        found = api.Run(run).audit(options.query)
        with run.select(Question(), options.query) as chosen:
            has_scores = chosen.filtered("-score:none").exists()
    say_json(found) if options.json else say(*_lines(found, has_scores=has_scores))


def _lines(found: dict[str, Any], *, has_scores: bool) -> Iterator[str]:
    for number, finding in enumerate(found["findings"], 1):
        yield f"{number}. {finding['text']}"
        is_short = len(finding["query"]) <= _LONGEST_QUERY
        yield f"   query: {finding['query']}" if is_short else "   query: see --json"
    if not found["findings"]:
        yield "Nothing stands out in the reward." if has_scores else "There are no scores to audit."
    for name, title in _FAULTS.items():
        fault = found[name]
        yield ""
        yield f"{title}: {counted(fault['rollouts'], 'rollout') if fault else 'cannot be told'}"
        if fault and fault.get("unchecked"):
            yield f"  {fault['unchecked']:,} more with such a score have no answer to check."
        for row in fault["examples"][:_EXAMPLES] if fault else ():
            answer, reference = (
                str(row[side])[:_LONGEST_ANSWER] for side in ("answer", "reference")
            )
            yield f"  {row['key']}  score {row['score']:g}  answer {answer}  reference {reference}"
    if found["components"]:
        yield from ("", "Components, by their share of the variance:")
    for part in found["components"]:
        weight = "" if part["weight"] in (None, 1) else f", weight {part['weight']:g}"
        name = f"{part['run']}: {part['name']}" if part["run"] else part["name"]
        yield f"  {part['share']:4.0%}  {name} (mean {part['mean']:.3g}{weight}) {part['state']}"
    if found["wins"]:
        yield from ("", "What wins:")
    yield from (
        f"  {win['run'] + ': ' if win['run'] else ''}{win['text']}" for win in found["wins"]
    )
    if partial := [scope["source"] for scope in found["scopes"] if not scope["is_all"]]:
        yield ""
        yield f"Components, winners and rules are of {', '.join(partial)}. -q chooses another."
