"""Patches of other libraries and uses of their private names, one to a file.

tests/interfaces/test_compat.py fails when a name that one of them relies on has gone.
"""
