import pytest


@pytest.fixture
def console(as_user, reviewer):
    return as_user(reviewer)
