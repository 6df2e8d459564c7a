"""Limits on one item of input. Past one, that item alone is refused and reported."""

MB = 1 << 20

RECORD_BYTES = 256 * MB  # one line, array item, CSV cell or zip member
EXPANSION_RATIO = 2_000  # decompressed bytes per stored byte, once past RECORD_BYTES
NESTING = 200  # levels of lists and objects in one record
REGEX_SECONDS = 5  # one /regex/ on one batch of rollouts (about 4 MB)
PROBLEMS_LISTED = 1_000  # further ones are counted
