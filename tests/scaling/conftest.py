import pytest

from bcnet.records import convert
from tests.scaling.support import FRAME, children
from tests.support import write_recording


@pytest.fixture
def start(tmp_path):
    with children(tmp_path) as start:
        yield start


@pytest.fixture(scope="package")
def shards(tmp_path_factory):
    """Four shards, of very different lengths."""
    folder = tmp_path_factory.mktemp("scaling")
    logs = [
        write_recording(folder / f"drive{seed}", rows, seed=seed, size=FRAME)
        for seed, rows in enumerate((5, 41, 22, 3))
    ]
    convert(logs, folder / "shards", shards=1)
    return folder / "shards"
