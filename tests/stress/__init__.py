"""Hostile conditions, each in a process of its own. README.md lists them."""
