"""Translates hot Python loops to C; see docs/internals/compiled-loops.md."""
