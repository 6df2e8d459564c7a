"""Questions about a run, answered once for the server, the CLI and the publisher."""
