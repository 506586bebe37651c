"""Sparse matrices and their solvers."""

import pytest

pytest.register_assert_rewrite("accelerate.compare")
