"""`compare`, and its answer as text."""

from __future__ import annotations

import json
from argparse import Namespace
from typing import Any

from .. import api
from ..renderer.dashboard_lib.analysis.compare.pairing import PROMPT_HASH
from ..renderer.dashboard_lib.analysis.compare.verdict import p_text
from ..renderer.dashboard_lib.index.query import parse_query
from .asking import indexed_run
from .terminal import columns, counted, say, say_json

Answer = dict[str, Any]

_TASKS_SHOWN, _SETTINGS_SHOWN, _SETTING_COLUMNS, _PARTS_SHOWN, _LONGEST_TEXT = 5, 12, 3, 15, 70


def compare(options: Namespace) -> None:
    for side in options.a, options.b:
        parse_query(side)
    names = "a", "b", "of", "by", "on", "steps", "replicates"
    limit = options.limit if options.limit is not None else 20 if options.json else _TASKS_SHOWN
    with indexed_run(options, [options.of, options.by, options.replicates]) as run:
        given = {name: getattr(options, name) for name in names}
        found = api.Run(run).compare(options.query, limit=limit, **given)
    say_json(found) if options.json else say(*compare_lines(found))


def compare_lines(answer: Answer) -> list[str]:
    """The verdict first, then each kind of evidence that there is."""
    sections = [[answer["verdict"]]]
    if answer["difference"] is not None:
        sections[0] += (f"On {one['source']}: {one['verdict']}" for one in answer["other_sources"])
        sections[0] += _highest(answer)
        sections += [_figures(answer), _overview(answer), _settings(answer), _breakdown(answer)]
        sections += [_tasks(answer, "gained"), _tasks(answer, "lost"), _writing(answer)]
    return [line for section in sections if section for line in ("", *section)][1:]


def _highest(answer: Answer) -> list[str]:
    """The verdict is about two. With more, say which of them all is ahead."""
    rows = [row for row in (answer["overview"] or {}).get("rows", ()) if row["mean"] is not None]
    if len(rows) < 3:
        return []
    best = max(rows, key=lambda row: row["mean"])
    against = best["against_a"]
    doubt = ", though not clearly above A" if against and against["outcome"] != "higher" else ""
    return [f"Of all {len(rows)}, {best['label']} has the highest {answer['of']}{doubt}."]


def _figures(answer: Answer) -> list[str]:
    lines = []
    for name in "ab":
        side = answer[name]
        size = counted(side["rollouts"], "rollout")
        if side["unpaired"]:
            paired = side["tasks"] - side["unpaired"]
            size = f"the {paired:,} paired of {counted(side['tasks'], 'task')}"
        lines.append(f"{name.upper()}  {_number(side['mean'])}  {size}  {side['query']}")
        if len(side["replicates"]) > 1:
            means = ", ".join(_number(one["mean"]) for one in side["replicates"])
            lines.append(f"   replicates: {means}")
    lines.append(f"B less A, across tasks: {_difference(answer)}")
    if answer["replicates"]:
        lines.append(f"B less A, across replicates: {_difference(answer['replicates'])}")
    return [*lines, answer["method"], *(f"Note: {caution}" for caution in answer["cautions"])]


def _overview(answer: Answer) -> list[str]:
    if not answer["overview"]:
        return []
    settings = answer["overview"]["settings"][:_SETTING_COLUMNS]
    rows = [["", answer["of"], "95% interval", "less A", "chars", "steps", "flags", *settings]]
    for row in answer["overview"]["rows"]:
        against = row["against_a"]
        mark = "*" if against and against["outcome"] in ("higher", "lower") else " "
        rows.append(
            [
                row["label"],
                _number(row["mean"]),
                _interval(row["interval"]),
                f"{_number(against['difference'], '+')}{mark}" if against else "",
                "" if row["chars"] is None else f"{row['chars']:,.0f}",
                "-".join(map(str, row["steps"] or ())),
                ", ".join(f"{s:.0%} {flag}" for flag, s in row["flags"].items() if s >= 0.005),
                *(_value(row["settings"][name], 24) for name in settings),
            ]
        )
    return _table(rows)


def _settings(answer: Answer) -> list[str]:
    telling = [one for one in answer["config"] if not one["is_bookkeeping"]][:_SETTINGS_SHOWN]
    lines = [f"  {one['name']}: {_value(one['a'])} -> {_value(one['b'])}" for one in telling]
    if more := len(answer["config"]) - len(telling):
        if not telling:
            return [f"Settings differ only in paths, names and the like ({more:,}): see --json."]
        lines.append(f"  {more:,} more, such as paths and names: see --json")
    return lines and ["Settings that differ:", *lines]


def _breakdown(answer: Answer) -> list[str]:
    if not (found := answer["breakdown"]):
        return []
    rows = [[found["column"], "tasks", "A", "B", "B less A", "95% interval", "of the whole"]]
    rows += (
        [
            _value(_part_name(part), 40),
            f"{part['tasks']:,}",
            _number(part["a"]),
            _number(part["b"]),
            _number(part["difference"], "+") + ("*" if part["is_clear"] else " "),
            _interval(part["interval"], "+"),
            _number(part["contribution"], "+"),
        ]
        for part in found["parts"][:_PARTS_SHOWN]
    )
    more = found["total"] - _PARTS_SHOWN
    return _table(rows) + ([f"And {counted(more, 'more value')}."] if more > 0 else [])


def _part_name(part: Answer) -> Any:
    """A task that is named by a hash goes by its prompt."""
    value, prompt = part["value"], part.get("prompt")
    if not prompt:
        return value
    return prompt if PROMPT_HASH.fullmatch(value) else f"{value}: {prompt}"


def _tasks(answer: Answer, kind: str) -> list[str]:
    if not answer["paired_by"]:
        return []
    lines = [f"Tasks {kind}: {answer[kind]:,}"]
    for task in answer[f"{kind}_tasks"]:
        change = f"{_number(task['a']['mean'])} -> {_number(task['b']['mean'])}"
        lines.append(f"  {change}  {_value(task['task'], 28)}  {_value(task['prompt'])}")
    return lines


def _writing(answer: Answer) -> list[str]:
    phrases = answer["writing"]["phrases"] if answer["writing"] else []
    lines = [f"  {p['rate_a']:4.0%} -> {p['rate_b']:4.0%}  {_value(p['phrase'])}" for p in phrases]
    return lines and ["How the writing differs (share of a sample of rollouts, A -> B):", *lines]


def _table(rows: list[list[str]]) -> list[str]:
    """Without the columns that are empty, and with the meaning of its mark if it has one."""
    used = [place for place in range(len(rows[0])) if any(row[place] for row in rows[1:])]
    lines = [line.rstrip() for line in columns([[row[place] for place in used] for row in rows])]
    is_marked = any(cell.endswith("*") for row in rows for cell in row[1:])
    return lines + (["* beyond chance, allowing for the number of rows"] if is_marked else [])


def _difference(found: Answer) -> str:
    difference = _number(found["difference"], "+")
    if found["p"] is None:
        return difference
    parts = [difference, f"95% interval {_interval(found['interval'], '+')}", p_text(found["p"])]
    if found["detectable"]:
        parts.append(f"smallest detectable {_number(found['detectable'])}")
    return ", ".join(parts)


def _interval(ends: list[float] | None, sign: str = "") -> str:
    return " to ".join(_number(end, sign) for end in ends or ())


def _number(value: float | None, sign: str = "") -> str:
    if value is None:
        return ""
    size = abs(value)
    digits = ",.0f" if size >= 100 else ".1f" if size >= 10 else ".2g" if 0 < size < 1e-3 else ".3f"
    return f"{value:{sign}{digits}}"


def _value(value: Any, longest: int = _LONGEST_TEXT) -> str:
    text = " ".join(value.split()) if isinstance(value, str) else json.dumps(value, default=str)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
