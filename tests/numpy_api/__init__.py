"""Tests of the Python package: composed functions, protocols and other libraries."""
