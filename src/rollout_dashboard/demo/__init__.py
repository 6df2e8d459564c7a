"""Generated sample runs. Everything in them is synthetic."""
