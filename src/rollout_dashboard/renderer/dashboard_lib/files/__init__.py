"""Bytes to records. Nothing here knows what a rollout is."""
