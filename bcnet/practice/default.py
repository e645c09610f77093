"""The recording that `bcnet-train` learns from when it is given none."""

from pathlib import Path

from bcnet import __version__, storage
from bcnet.practice.recorder import LOG_NAME, record
from bcnet.records.cache import cache_folder


def default_recording(*, progress: bool = False) -> Path:
    """Record the first track into the cache, unless this release already has."""
    folder = cache_folder() / f"practice-track-{__version__}"
    with storage.claim(folder / "recording", wait=True):
        if not (folder / LOG_NAME).exists():
            record(folder, progress=progress)
    return folder
