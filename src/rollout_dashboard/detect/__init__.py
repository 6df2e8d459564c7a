"""Run directory in, `run.json` out."""
