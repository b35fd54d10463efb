import pytest

pytest.register_assert_rewrite("tests.chaos.support.expectation", "tests.chaos.support.witness")
