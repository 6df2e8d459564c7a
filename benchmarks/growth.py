"""How the cost of a command grows with the run: processor time, peak memory and output."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .harness import COMMAND, duration, print_row, scratch_directory, size_of

_TIMES = 10
# A child inherits its parent's peak memory, so a small process stands between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def report(run: Path, scratch: Path) -> None:
    larger = _repeated(run, scratch / "larger")
    print_row(["Command", "Run", "Processor time", "Memory", "Writes"], is_heading=True)
    for each in run, larger:
        size = f"{size_of(each) / 1e9:.1f} GB"
        with scratch_directory() as cache:
            print_row(["`detect`", size, *_cost(cache, "detect", each, "--report-only"), ""])
            cost = _cost(cache, "stats", each)
            print_row(["`stats`, cold", size, *cost, f"{size_of(cache) / 1e6:,.0f} MB of index"])
            print_row(
                [
                    "`stats -q`, a rare word",
                    size,
                    *_cost(cache, "stats", each, "-q", "T00001234"),
                    "",
                ]
            )
            if each is run:
                cost = _cost(cache, "publish", each, "--out", scratch / "site")
                print_row(["`publish`", size, *cost, _described(scratch / "site")])
    for folder in larger, scratch / "site":
        shutil.rmtree(folder)


def _repeated(run: Path, larger: Path) -> Path:
    """The same records again, under other steps."""
    (larger / "rollouts").mkdir(parents=True)
    for number, file in enumerate(sorted((run / "rollouts").iterdir())):
        data = file.read_bytes()
        first = data.partition(b'"step": ')[2].partition(b",")[0]
        for step in range(number * _TIMES, (number + 1) * _TIMES):
            renumbered = data.replace(b'"step": %b,' % first, b'"step": %d,' % step)
            (larger / "rollouts" / f"step_{step}.jsonl").write_bytes(renumbered)
    return larger


def _cost(cache: Path, *arguments: object) -> list[str]:
    """The time of all the command's processes together, and the memory of the largest."""
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    command = [sys.executable, "-c", _METER, *COMMAND, *map(str, arguments)]
    used, kilobytes = map(float, subprocess.check_output(command, env=environment).split())
    return [duration(used), f"{kilobytes / 1e3:.0f} MB"]


def _described(site: Path) -> str:
    sizes = [file.stat().st_size / 1e6 for file in site.rglob("*") if file.is_file()]
    return f"{len(sizes):,} files, {sum(sizes):,.0f} MB; the largest {max(sizes):.0f} MB"
