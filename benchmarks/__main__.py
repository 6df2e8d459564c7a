"""Print the benchmark tables as Markdown."""

from __future__ import annotations

import argparse
import os
import platform
import tempfile
from pathlib import Path

from . import data, growth, inspect_view, shapes, targets

PARTS = ("targets", "growth", "shapes", "inspect")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--mb", type=int, default=1000, help="the size of the large runs (1000)")
    parser.add_argument(
        "--run", type=Path, action="append", help="an existing run, for targets and growth"
    )
    parser.add_argument("--only", default="", help="only the shapes whose name holds this")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is a median of (3)")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package comes compiled
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {platform.system()}")
    with tempfile.TemporaryDirectory(prefix="rollout-dashboard-bench-") as directory:
        scratch = Path(directory)
        runs = options.run or [
            data.grpo_run(scratch / name, options.mb, one_file=name == "one file")
            for name in ("per step", "one file")
            if {"targets", "growth"} & set(options.parts)
        ]
        if "targets" in options.parts:
            targets.report(runs, options.repeats)
        if "growth" in options.parts:
            growth.report(runs[0], scratch)
        if "shapes" in options.parts:
            shapes.report(scratch, options.mb, options.only)
        if "inspect" in options.parts:
            inspect_view.report(scratch, options.repeats)


main()
