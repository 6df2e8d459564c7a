"""The run's context: metrics and config."""
