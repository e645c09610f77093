"""Where a report goes, checked before the work that fills it."""

import contextlib
import os
from collections.abc import Iterator

from bcnet import storage
from bcnet.errors import BcnetError

OPENING = "<!doctype html>\n<!-- bcnet report -->\n"


@contextlib.contextmanager
def claim_report(path: storage.PathLike | None) -> Iterator[None]:
    """As `storage.claim`, for a new file or an earlier report. None claims nothing."""
    if path is None:
        yield
        return
    if not os.fspath(path).lower().endswith((".html", ".htm")):
        raise BcnetError(f"{path}: a report's name must end in .html")
    with storage.claim(path):
        # The name alone proves nothing: it may be a link, and a log or a model may have any name.
        if storage.exists(path) and storage.size(path):
            with storage.open_file(path) as file:
                if file.read(len(OPENING)) != OPENING.encode():
                    raise BcnetError(f"{path}: exists and is no bcnet report; choose another name")
        yield
