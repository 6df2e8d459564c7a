"""Sampled records to a source's format and fields, by names, types and statistics together."""
