"""Marks the goals that a shipped model does not meet. docs/results.md lists them."""

import pytest


def unmet(reason):
    """The test must fail, so that the mark has to go when the goal is met."""
    return pytest.mark.xfail(strict=True, reason=reason)
