"""The targets on a large GRPO run, as ratios to two yardsticks taken on the same files."""

from __future__ import annotations

import json
import statistics
from collections.abc import Callable
from pathlib import Path

import duckdb

from .data import COMMON_PHRASE, FOREIGN_WORD, rare_phrase
from .harness import (
    Server,
    browser_tab,
    command,
    duration,
    print_row,
    scratch_directory,
    seconds,
    size_of,
    wait_for_rollout,
)

Figures = dict[str, float]

YARDSTICKS = {
    "L": "L: a `json.loads` loop",
    "M": "M: DuckDB's per-step mean",
    "R": "R: DuckDB's `ILIKE`, rare phrase",
    "C": "C: the same, common phrase",
    "N": "N: the same, non-ASCII word",
}
# What is measured, and its target as a multiple of a yardstick, or in a unit of its own.
ROWS: dict[str, tuple[str, float | None, str]] = {
    "detect": ("`detect`", 0.25, "L"),
    "first": ("Cold start to first rollouts", 0.25, "L"),
    "screen": ("Cold start to text on screen", 1, "s"),
    "index": ("Cold start to full index", 2, "L"),
    "size": ("Index size, of the data's", 20, "%"),
    "warm": ("Warm restart to complete", 0.25, "L"),
    "page": ("First page: slowest sort or filter", 0.1, "M"),
    "deep": ("A page half-way down, by score", None, "M"),
    "stats": ("Per-step stats", 0.1, "M"),
    "open": ("Opening a rollout", 0.1, "M"),
    "rare": ("Search, rare phrase", 1, "R"),
    "hits": ("Search, common phrase: first hits", 0.1, "L"),
    "common": ("Search, common phrase", 2, "C"),
    "foreign": ("Search, non-ASCII word", None, "N"),
    "changes": ("`changes`, indexed", 5, "s"),
    "memory": ("Memory, largest process", 150, "MB"),
    "idle": ("Idle server, of one core", None, "%"),
}
_RARE = rare_phrase(1_234)
_SORTS = ("", "-step", "score", "-score", "-advantage", "chars", "-turns", "id", "task", "-source")
_FILTERS = ("step:3", "score<0.5", "advantage>0", "group:task-7", "id:r99", "is:looping")


def report(runs: list[Path], repeats: int) -> None:
    columns = []
    for run in runs:
        trials = [_yardsticks(run) | _ours(run) for _ in range(repeats)]
        columns.append({name: statistics.median(t[name] for t in trials) for name in trials[0]})
    titles = [f"{run.name} ({size_of(run) / 1e6:,.0f} MB)" for run in runs]
    print_row(["What", "Target", *titles], is_heading=True)
    for name, title in YARDSTICKS.items():
        print_row([title, "", *(duration(figures[name]) for figures in columns)])
    for name, (title, target, unit) in ROWS.items():
        cells = [_cell(figures[name], figures.get(unit), target, unit) for figures in columns]
        print_row([title, f"{target} {unit}" if target else "", *cells])


def _cell(value: float, yardstick: float | None, target: float | None, unit: str) -> str:
    ratio = value / (yardstick or 1)
    text = f"{ratio:.2f} {unit} ({duration(value)})" if yardstick else f"{value:.3g} {unit}"
    return f"{text}, **missed**" if target and ratio > target else text


def _yardsticks(run: Path) -> Figures:
    def loads() -> None:
        for path in (run / "rollouts").iterdir():
            with path.open(encoding="utf-8") as file:
                for line in file:
                    json.loads(line)

    def query(sql: str) -> float:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
            db.execute("SET enable_progress_bar = false")
            return seconds(lambda: db.execute(sql, [f"{run}/rollouts/*.jsonl"]).fetchall())

    def search(text: str) -> float:
        hits = f"list_filter(messages, lambda m: m.content ILIKE '%{text}%')"
        return query(f"SELECT count(*) FROM read_json(?) WHERE len({hits}) > 0")

    mean = query("SELECT step, avg(reward) FROM read_json(?) GROUP BY step")
    searches = {"R": search(_RARE), "C": search(COMMON_PHRASE), "N": search(FOREIGN_WORD)}
    return {"L": seconds(loads), "M": mean, **searches}


def _ours(run: Path) -> Figures:
    with scratch_directory() as out:
        found = {"detect": seconds(lambda: command("detect", run, "--out", out))}
    with browser_tab() as page, scratch_directory() as cache, Server(run, cache) as server:
        page.goto(server.url, wait_until="commit")
        wait_for_rollout(page)
        found["screen"] = server.elapsed
    with scratch_directory() as cache:
        with Server(run, cache) as server:
            server.until("rollouts", "rollouts")
            found["first"] = server.elapsed
            total = server.until("complete", "rollouts", limit=1)["total"]
            found["index"] = server.elapsed
            found |= _browsing(server, total) | _searching(server)
            found["idle"] = 100 * server.idle_share()
        found["memory"] = server.peak_bytes / 1e6
        found["size"] = 100 * size_of(cache) / size_of(run)
        with Server(run, cache) as server:
            assert server.until("complete", "rollouts")["total"] == total
            found["warm"] = server.elapsed
        answers: list[str] = []
        found["changes"] = seconds(lambda: answers.append(command("changes", run, cache=cache)))
        assert COMMON_PHRASE in answers[0]
    return found


def _browsing(server: Server, total: int) -> Figures:
    """Each is asked for the first time, so none is answered from memory."""

    def timed(route: str, **params: object) -> float:
        return seconds(lambda: server.ask(route, **params))

    pages = [timed("rollouts", sort=sort) for sort in _SORTS]
    pages += (timed("rollouts", q=query) for query in _FILTERS)
    key = server.ask("rollouts", q="step:2")["rollouts"][0]["key"]
    return {
        "page": max(pages),
        "deep": timed("rollouts", sort="-score", offset=total // 2),
        "stats": timed("stats"),
        "open": timed(f"rollouts/{key}"),
    }


def _searching(server: Server) -> Figures:
    def search(wanted: str, text: str) -> Callable[[], None]:
        def task() -> None:
            assert server.until(wanted, "rollouts", q=f'"{text}"')["total"]

        return task

    rare, hits = seconds(search("complete", _RARE)), seconds(search("rollouts", COMMON_PHRASE))
    common = hits + seconds(search("complete", COMMON_PHRASE))
    foreign = seconds(search("complete", FOREIGN_WORD))
    return {"rare": rare, "hits": hits, "common": common, "foreign": foreign}
