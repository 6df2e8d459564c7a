"""Runs that are hard in other ways than plain size."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import data
from .harness import (
    Server,
    browser_tab,
    duration,
    print_row,
    scratch_directory,
    seconds,
    size_of,
    slow_frame,
    wait_for_rollout,
)


def _metrics(server: Server) -> str:
    reading = seconds(lambda: server.until("complete", "metrics"))
    one = seconds(lambda: server.ask("series", name="layer7/m7"))
    return f"all series read in {duration(reading)}; one chart {duration(one)}"


def _board(server: Server) -> str:
    board = duration(seconds(lambda: server.ask("tracer")))
    trial = next(server.run.glob("jobs/job-0/*__*"))
    copy = partial(shutil.copytree, trial, server.run / "jobs" / "job-new" / trial.name)
    return f"board {board}; a new job shows in {duration(_delay(server, copy))}"


def _delay(server: Server, add_rollout: Callable[[], object]) -> float:
    total = server.ask("rollouts", limit=0)["total"]
    add_rollout()
    start = time.perf_counter()
    while server.ask("rollouts", limit=0)["total"] == total:
        time.sleep(0.05)
    return time.perf_counter() - start


def _reader(server: Server) -> str:
    with browser_tab() as page:
        start = time.perf_counter()
        page.goto(server.url, wait_until="commit")
        wait_for_rollout(page)
        opened = time.perf_counter() - start
        frame = slow_frame(page, ".reader-scroller", 200)
    return f"on screen in {duration(opened)}; scrolling frames {duration(frame)}"


def _grids(server: Server) -> str:
    times = [seconds(partial(server.ask, route)) for route in ("groups", "stats", "tasks")]
    with browser_tab() as page:
        page.goto(server.url)
        wait_for_rollout(page)
        times.append(slow_frame(page, ".virtual", 200))
    file = server.run / "rollouts" / "step_99999.jsonl"
    times.append(_delay(server, lambda: data.write(file, data.lines(data.records(1)))))
    figures = "groups {}; stats {}; tasks {}; scrolling frames {}; a new step shows in {}"
    return figures.format(*map(duration, times))


# The counts in the titles hold at the default size.
SHAPES: dict[str, tuple[Callable[[Path, int], None], Callable[[Server], str] | None]] = {
    "One JSON array": (data.json_array, None),
    "One gzip file": (data.gzipped, None),
    "Token arrays": (data.token_arrays, None),
    "200 Tinker logtrees": (data.tinker_logtrees, None),
    "20,000 Harbor trials": (data.harbor_trials, _board),
    "200,000 irrelevant files": (data.irrelevant_files, None),
    "500 series of 100,000 points": (data.many_metrics, _metrics),
    "One rollout of 2,000 turns": (data.long_rollout, _reader),
    "A million rollouts": (data.million_rollouts, _grids),
}


def report(scratch: Path, mb: int, only: str) -> None:
    titles = (
        "Run",
        "Size",
        "First rollouts",
        "Full index",
        "Open",
        "Search",
        "Memory",
        "Idle",
        "Also",
    )
    print_row(titles, is_heading=True)
    for name, (write, more) in SHAPES.items():
        if only.lower() in name.lower():
            run = scratch / "shape"
            write(run, mb)
            print_row([name, f"{size_of(run) / 1e6:,.0f} MB", *_measure(run, more)])
            shutil.rmtree(run)


def _measure(run: Path, more: Callable[[Server], str] | None) -> list[str]:
    with scratch_directory() as cache, Server(run, cache) as server:
        server.until("rollouts", "rollouts")
        times = [server.elapsed]
        total = server.until("complete", "rollouts", limit=1)["total"]
        times.append(server.elapsed)
        key = server.ask("rollouts", offset=total - 1)["rollouts"][0]["key"]
        times.append(seconds(lambda: server.ask(f"rollouts/{key}")))
        query = f'"{data.rare_phrase(total // 2)}"'
        times.append(seconds(lambda: server.until("complete", "rollouts", q=query)))
        assert server.ask("rollouts", q=query)["total"] == 1
        idle = server.idle_share()
        also = more(server) if more else ""
    return [*map(duration, times), f"{server.peak_bytes / 1e6:.0f} MB", f"{idle:.1%}", also]
