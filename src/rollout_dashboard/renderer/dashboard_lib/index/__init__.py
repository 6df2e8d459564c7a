"""A disposable SQLite index of a run, with its query language and text search."""
