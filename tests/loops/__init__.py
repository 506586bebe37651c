"""Python loops that are compiled."""

import pytest

pytest.register_assert_rewrite("accelerate.compare", "loops.watch")
