"""Answers about a run. The server, the command line and the publisher all get theirs here."""
