"""The HTTP server: the page's own files and the API, and nothing else."""
