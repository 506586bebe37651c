"""Accelerated code: the decorator, `pyvcl run` and notebooks."""

import pytest

pytest.register_assert_rewrite("accelerate.compare")
