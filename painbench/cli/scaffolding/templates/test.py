import pytest

from painbench.testing import Check, checks_for


@pytest.mark.parametrize("check", checks_for("example"), ids=str)
def test_passes_conformance_check(check: Check) -> None:
    check()
