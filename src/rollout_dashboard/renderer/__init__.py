"""Exactly the files that `detect` copies into a run directory (less this one)."""
