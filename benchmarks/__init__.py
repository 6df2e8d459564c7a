"""Speed and memory, measured through the real command. docs/performance.md has the method."""
