"""Records to rollouts: one module per format, named in `table.py`."""
