"""Timings of pyvcl beside NumPy, other libraries and C. See README.md in this folder."""
