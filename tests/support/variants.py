import pytest


def cases(values, usual):
    """Parameters of which `make test` runs only the `usual`, to stay under half an hour."""
    return [pytest.param(v, marks=() if v in usual else pytest.mark.variant) for v in values]
