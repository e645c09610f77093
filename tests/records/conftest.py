import pytest

from tests.records.support import record


@pytest.fixture
def lap(tmp_path):
    return record(tmp_path / "first lap")


@pytest.fixture
def other(tmp_path):
    return record(tmp_path / "other", seed=1)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "shards"
