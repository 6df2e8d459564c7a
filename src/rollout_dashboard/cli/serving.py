"""`serve` and `demo`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..location import every_existing
from ..renderer.dashboard_lib.server import launch
from .terminal import warn

if TYPE_CHECKING:
    from ..renderer.dashboard_lib.runs.run import Run


def serve(options: Namespace) -> None:
    every_existing(options.run)  # no URL is printed for a run that is not there

    def opened() -> Run:
        from ..opening import open_run  # while the browser is loading the page

        return open_run(options.run, options.depth, to_follow=True)

    launch.serve(opened, options)


def demo(options: Namespace) -> None:
    import tempfile

    from ..opening import open_run

    if options.tracer:
        from ..demo.tracer import write_tracer_tree as write_sample
    else:
        from ..demo.grpo import write_grpo_runs as write_sample

    with tempfile.TemporaryDirectory(prefix="rollout-dashboard-") as scratch:
        root = Path(scratch, "synthetic-tracer-demo" if options.tracer else "synthetic-grpo-demo")
        root.mkdir()
        write_sample(root)
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache"))  # so that the index goes too
        warn("This run is synthetic: no model wrote it. It is deleted, notes and all, on exit.")
        launch.serve(lambda: open_run(str(root)), options)
