"""The dashboard's server side. Imports are relative, so it runs both copied and installed.

Data flows one way: files -> formats -> index -> analysis -> server.
"""
