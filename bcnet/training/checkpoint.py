"""A run's progress, saved so that the same command can go on from it. See docs/formats.md."""

import dataclasses
import io
import json
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bcnet import storage
from bcnet.errors import BcnetError

VERSION = 1
SUFFIX = ".checkpoint"


@dataclass
class Progress:
    """With the variables, all that a run needs to go on: its randomness is stateless."""

    seed: int
    step: int = 0
    epoch_error: float = 0.0
    """The squared error summed over this epoch so far."""
    history: dict[str, list[float]] = field(default_factory=lambda: {"loss": []})


@dataclass(frozen=True)
class Checkpoint:
    identity: dict[str, Any]
    """The data and settings of the run that wrote it."""
    progress: Progress
    variables: list[np.ndarray]

    def to_bytes(self) -> bytes:
        state = {
            "version": VERSION,
            "identity": self.identity,
            "progress": dataclasses.asdict(self.progress),
        }
        content = io.BytesIO()
        np.savez(
            content, *self.variables, state=np.frombuffer(json.dumps(state).encode(), np.uint8)
        )
        return content.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, place: str) -> "Checkpoint":
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                state = json.loads(arrays["state"].tobytes())
                if state["version"] > VERSION:
                    raise BcnetError(
                        f"{place}: the checkpoint has format version {state['version']}, newer "
                        "than this bcnet reads. Upgrade bcnet, or delete it to start afresh."
                    )
                variables = [arrays[f"arr_{number}"] for number in range(len(arrays) - 1)]
            return cls(state["identity"], Progress(**state["progress"]), variables)
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
            raise BcnetError(
                f"{place}: the checkpoint is corrupt. Delete it to start afresh."
            ) from None

    def difference(self, identity: dict[str, Any], seed: int | None) -> str | None:
        """What keeps a run from resuming this. One without a seed adopts the checkpoint's."""
        if seed not in (None, self.progress.seed):
            return "seed"
        theirs = json.loads(json.dumps(identity))
        return next((key for key in theirs if theirs[key] != self.identity.get(key)), None)


def read_checkpoint(path: str) -> Checkpoint | None:
    try:
        return storage.read_whole(path, lambda content: Checkpoint.from_bytes(content, path))
    except FileNotFoundError:
        return None
