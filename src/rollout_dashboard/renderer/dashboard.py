#!/usr/bin/env python3
"""Serve this run's rollouts: python dashboard.py [--port N] [--open]. See CUSTOMIZATION.md."""

# Any Python must be able to parse this file, so that an old one can say what is wrong.
import sys

if __name__ == "__main__":
    if sys.hexversion < 0x030A0000:
        sys.exit(
            "The dashboard needs Python 3.10 or newer. This is " + sys.version.split()[0] + "."
        )
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        del sys.path[0]  # a run may hold a json.py or random.py of its own

    import importlib
    import importlib.util
    import pathlib

    home = pathlib.Path(__file__).resolve().parent
    package = home / "dashboard_lib" / "__init__.py"
    spec = importlib.util.spec_from_file_location("dashboard_lib", package)
    if spec is None or not package.exists():
        sys.exit("dashboard_lib/ is missing. Copy it along, or run `rollout-dash detect` again.")
    sys.modules["dashboard_lib"] = importlib.util.module_from_spec(spec)
    sys.exit(importlib.import_module("dashboard_lib.server.launch").main(home))
