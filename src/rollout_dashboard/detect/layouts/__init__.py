"""Known frameworks. Each module only emits `run.json` entries."""
