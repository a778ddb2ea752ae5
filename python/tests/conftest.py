import pytest

import holdfast

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def daemon(holdfast_daemon):
    return holdfast_daemon


@pytest.fixture
def rival(daemon):
    with holdfast.Session(label="rival") as session:
        yield session
