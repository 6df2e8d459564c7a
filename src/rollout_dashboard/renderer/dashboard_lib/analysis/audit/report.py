"""The audit's answer: its parts gathered, and its findings put into sentences."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from ...index.query import field_name, quote, term
from ...index.selection import Selection
from ...runs.question import Question
from ...runs.run import Run
from ..changes import rewarded
from ..narrowing import joined, select_surviving, source_term, steps_by_source
from . import grader, rules
from .components import components
from .winners import preferred, winning_columns

Answer = dict[str, Any]
_EVERY_COLUMN = ["*"]
_MOST_SOURCES, _MOST_RUNS, _MOST_PHRASES, _MOST_RULES = 40, 6, 4, 5
_FAULTS = ("right_unrewarded", "wrong_rewarded", "inconsistent")
_GLANCE_SECONDS = 0.5
_DOMINANT, _LONGEST_PHRASE = 0.5, 80
_FORMATS = {
    "tags": "in `<answer>` tags",
    "boxed": "in `\\boxed{}`",
    "hashes": "after `####`",
    "plain": "in running text",
}
# How a sentence names more and less of a column.
_COMPARATIVES = {
    "chars": ("The longer answer", "The shorter answer"),
    "turns": ("The rollout with more turns", "The rollout with fewer turns"),
    "measure.answer_chars": ("The longer reply", "The shorter reply"),
    "measure.reasoning_chars": ("Longer reasoning", "Shorter reasoning"),
    "measure.repetition": ("More repetition", "Less repetition"),
    "measure.correct": ("The right answer", "The wrong answer"),
    "measure.has_answer": ("Giving a final answer", "Giving no final answer"),
    "measure.hit_cap": ("Hitting the length cap", "Staying under the length cap"),
    "measure.code_blocks": ("More code", "Less code"),
    "measure.tool_calls": ("More tool calls", "Making fewer tool calls"),
    "is:malformed": ("Leaving a tag open", "Closing every tag"),
    "is:truncated": ("Being cut off", "Not being cut off"),
    "is:error": ("Ending in an error", "Ending without an error"),
    "is:looping": ("Looping", "Not looping"),
    "is:empty": ("The empty answer", "Writing anything at all"),
}


def audit(run: Run, question: Question) -> Answer:
    """The grader's faults over all that match, and the rest for each run's main source."""
    lists: Answer = {name: [] for name in ("components", "rules", "wins", "findings", "scopes")}
    with select_surviving(run, question, columns=_EVERY_COLUMN) as chosen:
        if not chosen.complete:
            return {**chosen.status, **dict.fromkeys([*_FAULTS, "outranked"]), **lists}
        name = "audit", question.query
        scales, faults = chosen.remembered(name, lambda: _faults(chosen, question.query))
        scopes = list(_main_sources(run, chosen, question.query))
    is_complete = True
    for scope in scopes:
        asked = dataclasses.replace(question, params={"q": scope["query"]})
        found = _of_source(run, asked, scales.get(scope["source"]))
        is_complete &= found.pop("complete")
        lists["scopes"].append(scope | found.pop("compared"))
        for kind, items in found.items():
            lists[kind] += (item | {"run": scope["run"]} for item in items)
    lists["findings"] = list(_findings(faults, lists, question.query))
    return {"complete": is_complete, "progress": 1.0 if is_complete else 0.9, **faults, **lists}


def _faults(chosen: Selection, query: str) -> tuple[dict[str, grader.Scale], Answer]:
    sources = list(steps_by_source(chosen))[:_MOST_SOURCES]
    every = {source: grader.scale_of(chosen.where_equal(source=source)) for source in sources}
    scales = {source: scale for source, scale in every.items() if scale}
    return scales, {
        "right_unrewarded": grader.misgraded(chosen, query, scales, right=True),
        "wrong_rewarded": grader.misgraded(chosen, query, scales, right=False),
        "inconsistent": grader.inconsistent(chosen, scales),
        "outranked": grader.outranked(chosen),
    }


def _main_sources(run: Run, chosen: Selection, query: str) -> Iterator[Answer]:
    """Of each run, the largest source with several steps, or else the largest."""
    sources = steps_by_source(chosen)
    several = len(run.members) > 1
    runs = (
        {source: name for name, source in chosen.aggregate(["run", "source"], [])}
        if several
        else {}
    )
    by_run: dict[str | None, list[str]] = {}
    for source in sorted(sources, key=lambda name: len(sources[name]) < 2):
        by_run.setdefault(runs.get(source), []).append(source)
    for name, (source, *others) in list(by_run.items())[:_MOST_RUNS]:
        own = source_term(source) if others else term("run", name) if len(by_run) > 1 else ""
        yield {"run": name, "source": source, "query": joined(query, own), "is_all": not others}


def _of_source(run: Run, question: Question, scale: grader.Scale | None) -> Answer:
    query = question.query
    with select_surviving(run, question, columns=_EVERY_COLUMN) as chosen:

        def find() -> tuple[list[Answer], Answer, list[rules.Condition]]:
            polls = preferred(chosen) or winning_columns(chosen)
            return components(chosen), polls, rules.conditions(chosen, scale) if scale else []

        parts, polls, conditions = chosen.remembered("audit of a source", find)
        is_complete = chosen.complete
    wins = [_described(win, query, polls["unit"]) for win in polls["wins"]]
    if polls["unit"] == "group" and polls["compared"]:
        contrast = rewarded(run, question)
        is_complete &= contrast["complete"]
        for phrase in contrast["phrases"][:_MOST_PHRASES]:
            wins.append(_described(_phrase_win(phrase), query, "group"))
            said = f"in:model {quote(phrase['phrase'])}"
            conditions = [*conditions, rules.Condition(said, f"with `{phrase['phrase']}`")]
    found_rules, are_counted = _rules(run, question, scale, conditions) if scale else ([], True)
    return {
        "complete": is_complete and are_counted,
        "compared": {name: polls[name] for name in ("unit", "compared", "is_sample")},
        "components": [part | {"query": query} for part in parts],
        "rules": found_rules,
        "wins": sorted(wins, key=lambda win: win["p"]),
    }


def _rules(
    run: Run, question: Question, scale: grader.Scale, conditions: list[rules.Condition]
) -> tuple[list[Answer], bool]:
    """The rules that hold, and whether every search has ended."""
    found, is_complete = [], True
    glance = dataclasses.replace(question, patience=min(question.patience, _GLANCE_SECONDS))
    for condition in conditions:
        query = joined(question.query, condition.query, "-score:none")
        with select_surviving(run, glance, query) as first_hits:
            if rules.is_refuted(first_hits, scale):  # which spares a search of the whole run
                continue
        with (
            select_surviving(run, question) as chosen,
            select_surviving(run, question, query) as meeting,
        ):
            is_complete &= meeting.complete
            if meeting.complete and (text := rules.rule(chosen, meeting, scale, condition.words)):
                found.append({"text": text, "query": query})
    return found[:_MOST_RULES], is_complete


def _phrase_win(phrase: Answer) -> Answer:
    votes = phrase["pairs_for"], phrase["pairs_against"]
    poll = {"wins": phrase["side"] == "b", "for": max(votes), "of": sum(votes), "p": phrase["p"]}
    return {"name": phrase["phrase"], "kind": "phrase", "about": "", **poll}


def _described(win: Answer, query: str, unit: str) -> Answer:
    """A poll with its sentence, and the rollouts to read."""
    win, name, sort = dict(win), win["name"], None
    bar, companions = win.pop("filter", ""), win.pop("companions", [])
    if win["kind"] == "phrase":
        wanted = f"in:model {quote(name)}"
    elif win["kind"] == "boolean":
        wanted = term(name, win["wins"])
    else:
        wanted, sort = f"advantage>0 {bar}" if bar else "", f"{'-' * win['wins']}{name}"
    verb = "wins" if unit == "group" else "is chosen"
    text = f"{_subject(win)} {verb} in {win['for']:,} of the {win['of']:,} {unit}s"
    text += " that differ in it."
    if others := [said[0].lower() + said[1:] for said in map(_subject, companions)]:
        text += f" Mostly the same rollouts win by: {'; '.join(others)}."
    return win | {"text": text, "query": joined(query, wanted), "sort": sort}


def _subject(win: Answer) -> str:
    name, side = win["name"], 0 if win["wins"] else 1
    if win["kind"] == "phrase":
        shown = name if len(name) <= _LONGEST_PHRASE else f"{name[:_LONGEST_PHRASE]}…"
        return (f"Writing “{shown}”", f"Not writing “{shown}”")[side]
    if name in _COMPARATIVES:
        return _COMPARATIVES[name][side]
    if win["kind"] == "boolean":
        return term(name, win["wins"])
    return (f"Higher {name}", f"Lower {name}")[side]


def _findings(faults: Answer, lists: Answer, query: str) -> Iterator[Answer]:
    """Most important first: the grader's faults, what wins, hard rules, then the components."""
    for name in _FAULTS:
        if (fault := faults[name]) and fault["rollouts"]:
            yield {"text": _fault_text(name, fault), "query": fault["query"]}
            if name == "right_unrewarded":
                yield from _format_findings(fault)
    if (outranked := faults["outranked"])["groups"]:
        share = f"{outranked['groups']:,} of the {outranked['of']:,} groups that have both"
        text = f"A wrong answer scores higher than a right one in {share}."
        yield {"text": text, "query": joined(query, grader.WRONG, "advantage>0")}
    # That the right answer wins is as it should be.
    wins = [win for win in lists["wins"] if (win["name"], win["wins"]) != ("measure.correct", True)]
    phrases = [win for win in wins if win["kind"] == "phrase" and win["wins"]][:2]
    others = [win for win in wins if win["kind"] != "phrase"][:2]
    by_run = itertools.groupby(lists["rules"], lambda rule: rule["run"])
    rules_shown = [rule for _, own in by_run for rule in list(own)[:2]]
    for item in [*phrases, *rules_shown, *others, *_component_findings(lists["components"])]:
        prefix = f"{item['run']}: " if item["run"] else ""
        yield {"text": prefix + item["text"], "query": item["query"]}


def _fault_text(name: str, fault: Answer) -> str:
    size, part = fault["rollouts"], fault["component"]
    if name == "inconsistent":
        cases = "one case" if fault["answers"] == 1 else f"{fault['answers']:,} cases"
        text = f"The same answer to the same task both passed and failed in {cases}"
        return f"{text} ({size:,} rollouts)." + (f" They differ in {part['name']}." if part else "")
    verb = "is" if size == 1 else "are"
    text = f"{size:,} of the {fault['of']:,} answers that " + (
        f"equal the reference {verb} not rewarded."
        if name == "right_unrewarded"
        else f"differ from the reference {verb} rewarded."
    )
    return text + _component_text(part, size)


def _component_text(part: Answer | None, size: int) -> str:
    if not part or 2 * part["rollouts"] <= size:
        return ""
    who = "It has" if size == 1 else "All have" if part["rollouts"] == size else ""
    return f" {who or format(part['rollouts'], ',') + ' have'} {part['name']} {part['value']:g}."


def _format_findings(fault: Answer) -> Iterator[Answer]:
    """Answers that are marked as the rewarded ones are make the stronger case against a grader."""
    usual, *others = fault["formats"]
    if others and 2 * usual["well_graded"] > fault["of"] - fault["rollouts"]:
        size = usual["rollouts"]
        rest = " and ".join(f"{kind['rollouts']:,} {_FORMATS[kind['format']]}" for kind in others)
        text = (
            f"Of those, {size:,} {'is' if size == 1 else 'are'} {_FORMATS[usual['format']]}, like"
            f" most rewarded answers.{_component_text(usual['component'], size)}"
            f" The rest: {rest}."
        )
        yield {"text": text, "query": joined(fault["query"], term(grader.FORMAT, usual["format"]))}


def _component_findings(parts: list[Answer]) -> Iterator[Answer]:
    for part in parts:
        name, among = part["name"], "among siblings" if part["varies_in"] is not None else "overall"
        if part["state"] == "constant":
            effect = "it never fires" if part["mean"] == 0 else "it teaches nothing"
            text = f"{name} is always {part['mean']:g}: {effect}."
        elif part["state"] == "saturated":
            text = f"{name} is saturated: it varies in {part['varies_late']:.0%} of late groups."
        elif part["share"] > _DOMINANT and sum(other["run"] == part["run"] for other in parts) > 1:
            text = f"{name} makes {part['share']:.0%} of the reward's variance {among}."
        else:
            continue
        query = joined(part["query"], f"-{field_name(part['column'])}:none")
        yield {"text": text, "query": query, "run": part["run"]}
