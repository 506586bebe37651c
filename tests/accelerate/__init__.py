"""Accelerated code: the decorator, `pyvcl run` and notebooks."""
