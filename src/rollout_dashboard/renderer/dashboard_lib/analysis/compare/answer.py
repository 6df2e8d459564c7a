"""The answer of `compare`: the verdict on two sides, and the overview of all."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from typing import Any

from ...index.query import QueryError, parse_query
from ...index.selection import Selection
from ...runs.question import Question
from ...runs.run import Run
from ..intervals import rounded
from ..narrowing import bracketed, joined, select_surviving
from ..runs import describe_runs
from . import verdict
from .breakdown import breakdown, flips, kind_of_task, listed_tasks
from .comparer import Comparer, Comparison, SideCache
from .overview import overview
from .settings import Settings
from .sides import Choice, Side, choices, default_pair, default_stem, shared_stems, sources_of
from .significance import mean

Answer = dict[str, Any]

_MOST_LISTED, _MOST_ROWS, _MOST_OTHER_SOURCES, _MOST_PHRASES = 5_000, 200, 4, 8
_NOTHING: Answer = {
    **dict.fromkeys(("a", "b", "difference", "interval", "p", "test", "detectable", "paired_by")),
    **dict.fromkeys(("replicates", "source", "breakdown", "overview", "writing")),
    **dict.fromkeys(("tasks", "gained", "lost"), 0),
    **{name: [] for name in ("config", "cautions", "gained_tasks", "lost_tasks")},
    **{name: [] for name in ("choices", "sources", "other_sources")},
    "outcome": "unknown",
    "method": "",
}


def compare(run: Run, question: Question) -> Answer:
    """Side `b` against side `a` on the column `of`, both within `q`. See docs/compare.md."""
    columns = [question.text("of", "score"), question.text("by"), question.text("replicates")]
    with contextlib.ExitStack() as stack:

        def select(query: str) -> Selection:
            wanted = [name for name in columns if name]
            return stack.enter_context(select_surviving(run, question, query, wanted))

        scope = select(question.query)
        if not scope.complete:
            return _unanswered(scope, "")
        runs = describe_runs(run, scope.everything())
        labels = {one["name"]: one["label"] for one in runs}
        sources = scope.remembered("compared sources", lambda: sources_of(scope, list(labels)))
        offered = choices(sources, labels)
        pair = _asked_pair(question, offered) or default_pair(scope, sources, offered)
        if pair is None:
            advice = "Give two runs, or two queries." if sources else "No rollout matches."
            return _unanswered(scope, f"There is nothing to compare. {advice}")
        selections = [select(joined(question.query, choice.query)) for choice in pair]
        if waiting := [chosen for chosen in selections if not chosen.complete]:
            return _unanswered(waiting[0], "")

        def side(choice: Choice, chosen: Selection) -> Side:
            query, own = joined(question.query, choice.query), sources_of(chosen, list(labels))
            return Side(choice.label, choice.query, query, chosen, own)

        def find() -> Answer:
            a, b = map(side, pair, selections)
            rows = [side(row, scope.filtered(row.query)) for row in _rows(offered)]
            same_as = {one["name"]: one["same_as"] for one in runs if one["same_as"]}
            # A side that is not on offer may depend on notes or `my.` values, and those change.
            is_shared = is_kept and all(choice in offered for choice in pair)
            name = "compared sides", *columns, question.text("steps"), question.query, *offered
            known = scope.remembered(name, SideCache) if is_shared else SideCache()
            found = _answer(run, question, (a, b), rows, same_as, known)
            known.trim()
            return found | {"choices": [choice._asdict() for choice in offered]}

        # Each token lasts for as long as that selection's rollouts stay the same.
        tokens = [chosen.remembered("unchanged", object) for chosen in selections]
        asked = sorted(item for item in question.params.items() if item[0] != "client")
        key = "compare", *tokens, *asked, *(member.context.stamp() for member in run.members)
        is_kept = all(scope.column(name).origin != "note" for name in columns if name)
        found = scope.status | (scope.remembered(key, find) if is_kept else find())
    if found["difference"] is not None and question.text("writing") != "0":
        return found | _writing(run, question, found)
    return found


def _unanswered(chosen: Selection, reason: str) -> Answer:
    return {"verdict": reason, "of": None, **_NOTHING, **chosen.status}


def _asked_pair(question: Question, offered: list[Choice]) -> tuple[Choice, Choice] | None:
    """A side that is not given is all the rest."""
    a, b = question.text("a").strip(), question.text("b").strip()
    if not (a or b):
        return None
    known = {}
    for name, query in ("A", a), ("B", b):
        try:
            parse_query(query)
        except QueryError as error:
            raise QueryError(f"In query {name}: {error}", error.position) from None
        same = (choice for choice in offered if _unquoted(choice.query) == _unquoted(query))
        known[query] = next(same, Choice(query, query, "query"))
    if not (a and b):
        known[""] = Choice("the rest", f"-{bracketed(a or b)}", "query")
    return known[a], known[b]


def _unquoted(query: str) -> str:
    """People type `run:baseline` for what a choice spells `run:"baseline"`."""
    return re.sub(r':"([\w.-]+)"', r":\1", query)


def _rows(offered: list[Choice]) -> list[Choice]:
    """The overview lists runs or, where they are not several, sources."""
    runs = [choice for choice in offered if choice.kind == "run"]
    rows = runs if len(runs) > 1 else [choice for choice in offered if choice.kind == "source"]
    return rows[:_MOST_ROWS] if len(rows) > 1 else []


def _answer(
    run: Run,
    question: Question,
    sides: tuple[Side, Side],
    rows: list[Side],
    same_as: dict[str, str],
    known: SideCache,
) -> Answer:
    a, b = sides
    has_scores = any(side.rollouts.filtered("-is:unscored").exists() for side in sides)
    of = a.rollouts.column(question.text("of", "score" if has_scores else "chars"))
    if of.type == "text":
        raise QueryError(f"{of.name} holds text, which has no mean. Use it with --by instead.")
    split = question.text("replicates") and a.rollouts.column(question.text("replicates")).name
    comparer = Comparer(of.name, question.text("steps").strip(), split, same_as, known)
    stems = shared_stems(a, b) if max(len(a.stems), len(b.stems)) > 1 else []
    stem = question.text("on") or default_stem(a, b)
    if question.text("on") and stem not in shared_stems(a, b):
        shared = ", ".join(shared_stems(a, b)) or "none"
        raise QueryError(f"The two sides do not both have a source {stem}. They share: {shared}.")
    settings, found = Settings(run.members), comparer.compare(a, b, stem)
    others = [other for other in stems if stem and other != stem][:_MOST_OTHER_SOURCES]
    of_runs = any(row.runs != rows[0].runs for row in rows)
    evidence = _evidence(found, comparer, stem)
    if evidence and not (has_scores or question.text("of")):
        evidence["method"] = f"There are no scores, so length is compared. {evidence['method']}"
    if evidence and of.name == "score":
        others_unlike = (
            row for row in rows if row.runs != b.runs and verdict.reward_caution(a, row)
        )
        if labels := [row.label for row in others_unlike]:
            caution = f"The score of {', '.join(labels)} is made of other rewards than {a.label}'s."
            evidence["cautions"] = [*evidence["cautions"], caution]
    return {
        "verdict": _verdict(found, of.name),
        **_NOTHING,
        "of": of.name,
        "a": _described(found, 0),
        "b": _described(found, 1),
        **found.figures(),
        **evidence,
        "config": settings.between(a.runs, b.runs),
        "source": stem,
        "sources": stems,
        "other_sources": [_elsewhere(comparer.compare(a, b, one), one, of.name) for one in others],
        **_details(found, question, of.name, "source" if stems and not stem else ""),
        "overview": overview(rows, a, stem if of_runs else None, comparer, settings)
        if rows
        else None,
    }


def _verdict(found: Comparison, of: str) -> str:
    if found.test:
        return verdict.verdict(found.a, found.b, of, found.pairing, found.test)
    side = found.b if found.pairing.a else found.a
    if not side.rollouts.exists():
        return f"No rollout matches {side.query}, so there is nothing to compare."
    return (
        f"No rollout of {side.label} has a value for {of}. Compare another column, such as chars."
    )


def _elsewhere(found: Comparison, stem: str, of: str) -> Answer:
    return {"source": stem, "verdict": _verdict(found, of), **found.figures()}


def _described(found: Comparison, place: int) -> Answer:
    side, pairing = (found.a, found.b)[place], found.pairing
    tasks, means = (pairing.a, pairing.b)[place], pairing.means()[place]
    return {
        **side.described(),
        "rollouts": side.rollouts.count(),
        "tasks": len(tasks),
        "unpaired": len(tasks) - (len(pairing.shared) if pairing.by else 0),
        "mean": rounded(mean(means)) if means else None,
        "replicates": [
            {"name": name, "mean": rounded(value)}
            for name, value in pairing.replicates[place].items()
        ],
    }


def _evidence(found: Comparison, comparer: Comparer, stem: str | None) -> Answer:
    a, b, pairing, test = found
    if test is None:
        return {}
    across, is_late = pairing.replicate_test(), comparer.steps in ("", "late")
    return {
        "tasks": len(pairing.shared) if pairing.by else 0,
        "paired_by": pairing.by,
        "test": test.name,
        "detectable": test.detectable and rounded(test.detectable),
        "replicates": across
        and {
            "a": len(pairing.replicates[0]),
            "b": len(pairing.replicates[1]),
            "p": across.p,
            "detectable": across.detectable and rounded(across.detectable),
            "difference": rounded(across.difference),
            "interval": across.interval and [rounded(end) for end in across.interval],
        },
        "method": verdict.method(a, b, stem, is_late, pairing, test),
        "cautions": (verdict.reward_caution(a, b) if comparer.of == "score" else [])
        + verdict.cautions(a, b, pairing, test, comparer.same_as),
    }


def _details(found: Comparison, question: Question, of: str, default_by: str) -> Answer:
    a, b, pairing, test = found
    if test is None:
        return {}
    gained, lost = flips(pairing)
    limit, by = question.integer("limit", 20, _MOST_LISTED), question.text("by", default_by)
    column = b.rollouts.column(by) if by else kind_of_task(a, b, pairing)
    return {
        "gained": len(gained),
        "lost": len(lost),
        "gained_tasks": listed_tasks(a, b, of, pairing, gained[:limit], is_gain=True),
        "lost_tasks": listed_tasks(a, b, of, pairing, lost[:limit], is_gain=False),
        "breakdown": breakdown(a, b, pairing, column) if column else None,
    }


def _writing(run: Run, question: Question, found: Answer) -> Answer:
    """The phrases that separate the sides, from `changes`."""
    from ..changes import changes

    sides = {name: found[name]["query"] for name in "ab"}
    contrast = changes(run, dataclasses.replace(question, params=sides))
    names = "phrase", "side", "rate_a", "rate_b", "query_a", "query_b"
    phrases = [{name: one[name] for name in names} for one in contrast["phrases"][:_MOST_PHRASES]]
    status = {name: contrast[name] for name in ("complete", "progress")}
    return {**status, "writing": {"phrases": phrases, "verdict": contrast["verdict"]}}
