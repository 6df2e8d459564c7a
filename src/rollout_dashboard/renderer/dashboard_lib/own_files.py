"""Names of what this tool writes into a run directory, which is never run data."""

MANIFEST = "run.json"
NOTES = "rollout-notes.jsonl"
LIBRARY = "dashboard_lib"
FALLBACK_DIRECTORY = "rollout-dashboard"
PAGE_FILES = ("index.html", "detail.html", "style.css", "renderers.js")
SITE_MARKER = "rollout-dashboard-site.json"
