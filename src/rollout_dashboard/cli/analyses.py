"""The answers of `changes` and `tasks` as text of bounded length."""

from __future__ import annotations

from typing import Any

from .terminal import columns, counted

Answer = dict[str, Any]

_FEWEST_GROUPS_TESTED = 6  # three on either side of a change
_MOST_FINDINGS, _MOST_PHRASES, _LONGEST_TEXT, _LONGEST_NAME = 15, 12, 160, 28
_BARS = "▁▂▃▄▅▆▇█"
_MATCHED_ON = {
    "group": "siblings from one group",
    "task": "groups that answer the same task",
    "prompt": "groups with similarly worded prompts",
    "nothing": "groups drawn at random",
}
_DOUBTS = {
    "chance": "may be chance",
    "length": "may be due to length",
    "prompts": "may be due to the prompts",
}
_KINDS = {
    "never": "never solved",
    "always": "always solved",
    "improved": "improved",
    "regressed": "regressed",
    "mixed": "mixed",
    "unscored": "unscored",
    "flat": "always tied (flat)",
}


def changes_lines(answer: Answer) -> list[str]:
    lines = [*_findings_lines(answer), *_contrast_lines(answer)]
    if answer.get("shifts"):
        lines += ["", "Shifts (compare around one with --at STEP):"]
        lines += (
            f"  step {s['step']}: {s['measure']} {_number(s['before'])} -> {_number(s['after'])}"
            for s in answer["shifts"]
        )
    return lines


def _findings_lines(answer: Answer) -> list[str]:
    if not answer.get("searched"):
        return []
    is_testable = max(one["groups"] for one in answer["searched"]) >= _FEWEST_GROUPS_TESTED
    reason = "nothing changed beyond chance" if is_testable else "too few groups to test"
    lines = ["Findings" if answer["findings"] else f"No findings: {reason}."]
    for place, finding in enumerate(answer["findings"][:_MOST_FINDINGS], 1):
        details = [("query", finding["query"])]
        if curve := finding["batch_curve" if finding["column"] == "batch reward" else "curve"]:
            bars = _bars([point["mean"] for point in curve])
            details.append(("steps", f"{curve[0]['low']} {bars} {curve[-1]['high']}"))
        details += (("also", _line(other["text"], 200)) for other in finding["related"][:1])
        details += map(_example, finding["examples"][:1])
        lines += ["", f"{place:2}. {_line(finding['text'], 400)}"]
        lines += (f"    {name:5}  {text}" for name, text in details)
    if (left := len(answer["findings"]) - _MOST_FINDINGS) > 0:
        lines += ["", f"... and {left} more with --json."]
    if sampled := [s for s in answer["searched"] if s["sampled"] < s["rollouts"]]:
        some, every = (sum(s[key] for s in sampled) for key in ("sampled", "rollouts"))
        lines += ["", f"These figures are from a seeded sample: {some:,} of {every:,} rollouts."]
    for one in answer["searched"]:
        if left := one["other_sources"]:
            others = "One other source was" if left == 1 else f"{left} other sources were"
            note = f"Findings are of {one['query']} only. {others} not searched"
            lines += ["", _line(f"{note}: use -q source:NAME.", 400)]
    return [*lines, ""]


def _bars(values: list[float]) -> str:
    low, high = min(0, *values), max(values)
    return "".join(_BARS[round(7 * (value - low) / (high - low or 1))] for value in values)


def _example(row: Answer) -> tuple[str, str]:
    hit = row.get("snippet")
    text = hit["before"] + hit["match"] + hit["after"] if hit else row["preview"] or ""
    return "e.g.", f"key:{row['key']}  {_line(text, _LONGEST_TEXT)}".rstrip()


def rewarded_lines(answer: Answer) -> list[str]:
    return _contrast_lines(answer)


def tasks_lines(answer: Answer) -> list[str]:
    if not answer["task_count"]:
        return ["No rollout here has a task or a prompt to name one by."]
    within = f" in {answer['query']}" if answer["query"] else ""
    counts = ", ".join(f"{n:,} {_KINDS[kind]}" for kind, n in answer["counts"].items() if n)
    is_unscored = answer["counts"].get("unscored") == answer["task_count"]
    bar = "" if is_unscored else f" Solved means score>={answer['solved_at']:g}."
    lines = [f"Tasks{within}: {answer['task_count']:,}.{bar}", f"{counts}."]
    if len(answer["pass_at"]) > 1:
        lines += _pass_lines(answer)
    if steps := answer["steps"]:
        share = sum(step["uniform"] for step in steps) / sum(step["groups"] for step in steps)
        first, last = (
            f"{s['uniform'] / s['groups']:.0%} at step {s['step']}" for s in (steps[0], steps[-1])
        )
        trend = f" ({first}, {last})" if len(steps) > 1 else ""
        lines.append(f"Groups with no score variance: {share:.0%}{trend}. Query: is:uniform")
    if answer["tasks"]:
        width = min(_LONGEST_NAME, max(4, *(len(task["task"]) for task in answer["tasks"])))
        lines += ["", f"{'task':{width}}  {'kind':9}  {'solved':>11}  {'mean':>7}  change  prompt"]
        lines += (_task_line(task, width) for task in answer["tasks"])
    if (left := answer["total"] - len(answer["tasks"])) > 0:
        lines.append(f"... and {left:,} more. Narrow with --kind, or raise --limit.")
    elif not answer["total"]:
        lines.append(f"No task is {_KINDS[answer['kind']]}.")
    return lines


def _pass_lines(answer: Answer) -> list[str]:
    every = list(answer["pass_at"])
    ks = [k for k in every if int(k) <= 4 or int(k).bit_count() == 1 or k == every[-1]]
    rates = (("pass@k (any)", answer["pass_at"]), ("pass^k (all)", answer["pass_all"]))
    lines = columns(
        [["k", *ks], *([name, *(f"{by_k[k]:.3f}" for k in ks)] for name, by_k in rates)]
    )
    if answer["axis"] == "step":
        lines.append("Tries are pooled over steps. For one policy, narrow with -q step:N.")
    return ["", *lines, ""]


def _task_line(task: Answer, width: int) -> str:
    solved = f"{task['solved']}/{task['scored']}"
    change = "-" if task["change"] is None else f"{task['change']:+.0%}"
    return (
        f"{_line(task['task'], _LONGEST_TEXT):{width}}  {task['kind']:9}  {solved:>11}"
        f"  {_number(task['score_mean']):>7}  {change:>6}  {_line(task['prompt'] or '', 60)}"
    )


def _contrast_lines(answer: Answer) -> list[str]:
    sample = answer["sample"]
    if not sample:
        return [answer["verdict"]]
    a, b = answer["a"], answer["b"]
    lines = [
        *(f"{s['label']}: {s['query']} ({counted(s['rollouts'], 'rollout')})" for s in (a, b)),
        f"Phrases are from {counted(sample['rollouts'], 'rollout')} a side"
        f" (seed {sample['seed']}), in {counted(sample['pairs'], 'pair')}"
        f" of {_MATCHED_ON[sample['matched_on']]}.",
        *(f"Note: {caution}" for caution in answer["cautions"]),
        "",
        f"{a['label']} -> {b['label']} (means over all their rollouts)",
        *map(_measure_line, answer["measures"]),
        "",
        answer["verdict"] or f"Phrases that stand out, of {sample['tried']:,} tried:",
    ]
    for finding in answer["phrases"][:_MOST_PHRASES]:
        lines += _finding_lines(finding, answer)
    if (left := len(answer["phrases"]) - _MOST_PHRASES) > 0:
        lines += ["", f"... and {left} more with --json."]
    if answer["leads"]:
        lines += ["", "Weaker leads, not established:"]
        for lead in answer["leads"]:
            lines += [f"{_headline(lead)}  ({_DOUBTS[lead['doubt']]})", f"      {lead['query']}"]
    return lines


def _measure_line(measure: Answer) -> str:
    is_share = measure["name"] not in ("score", "length", "turns")
    a, b = (f"{measure[side]:.1%}" if is_share else _number(measure[side]) for side in "ab")
    verdict = "a clear difference" if measure["clear"] else "within chance"
    if not measure["clear"] and measure["p"] <= 0.05:
        verdict = f"probably different (p = {measure['p']:.2g}, one of several tests)"
    return f"  {measure['name']:9} {a:>7} -> {b:7} {verdict}"


def _headline(finding: Answer) -> str:
    text = _line(finding["phrase"], _LONGEST_TEXT)
    what = f"calls the tool {text}" if finding["kind"] == "tool" else f'"{text}"'
    return f"  {finding['rate_a']:.1%} -> {finding['rate_b']:.1%}  {what}"


def _finding_lines(finding: Answer, answer: Answer) -> list[str]:
    details = [("query", finding["query"])]
    if curve := finding["curve"]:
        bars = _bars([point["rate"] for point in curve])
        details.append(("steps", f"{curve[0]['low']} {bars} {curve[-1]['high']} (sampled)"))
    if finding["score_with"] is not None and finding["score_without"] is not None:
        scores = f"{_number(finding['score_with'])} with, {_number(finding['score_without'])}"
        details.append(("score", f"{scores} without, within {answer[finding['side']]['label']}"))
    details += (("with", f'"{_line(c["phrase"], _LONGEST_TEXT)}"') for c in finding["companions"])
    details += map(_example, finding["examples"][:1])
    return ["", _headline(finding), *(f"      {name:5}  {text}" for name, text in details)]


def _line(text: str, most: int) -> str:
    line = " ".join(filter(None, text.splitlines()))
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
