"""Samples that a script printed into a log, read as records.

`split` says where samples and their fields begin, `converting` gives lines to a file that lacks
them, `cleaning` removes what the terminal and the logger added, `samples` turns one sample's text
into records, and `reader` finds them in a file.
"""
