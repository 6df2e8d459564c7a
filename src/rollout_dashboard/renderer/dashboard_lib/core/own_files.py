"""Names of what this tool writes into a run directory, which is never run data."""

MANIFEST = "run.json"
NOTES = "rollout-notes.jsonl"
COLUMNS = "rollout-columns.jsonl"
LIBRARY = "dashboard_lib"
FALLBACK_DIRECTORY = "rollout-dashboard"
PAGE_FILES = ("index.html", "detail.html", "style.css", "renderers.js")
# All that `detect` puts beside the library.
COPIED_FILES = ("dashboard.py", *PAGE_FILES, "CUSTOMIZATION.md")
SITE_MARKER = "rollout-dashboard-site.json"


def is_own(name: str) -> bool:
    """Whether a file of this name, in any folder, holds the user's notes or columns."""
    return name in (NOTES, COLUMNS)
