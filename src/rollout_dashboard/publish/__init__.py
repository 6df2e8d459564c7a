"""A run as a static site: the same page, with its answers computed ahead."""
