"""Everything that a recording can tell about a model."""

from dataclasses import dataclass
from typing import Any

from bcnet.driving.pilot import ModelLike, load_pilot
from bcnet.evaluation.offline import Offline, measure_offline
from bcnet.evaluation.path import why_no_path
from bcnet.evaluation.replay import OnFrame, Replay, replay
from bcnet.records import Data, read_data
from bcnet.records.sources import Paths


@dataclass(frozen=True)
class Evaluation:
    offline: Offline
    replay: Replay | None
    no_replay_reason: str | None
    """Why `replay` is None."""

    def describe(self) -> str:
        skipped = f"No replay, as {self.no_replay_reason}. The figures above are offline only."
        return f"{self.offline.describe()}\n\n{self.replay.describe() if self.replay else skipped}"

    def to_json(self) -> dict[str, Any]:
        """The scores, without the per-frame arrays."""
        return {
            "offline": self.offline.to_json(),
            "replay": self.replay.to_json() if self.replay else None,
            "no_replay_reason": self.no_replay_reason,
        }


def evaluate(
    model: ModelLike,
    data: Paths | Data,
    progress: bool = False,
    *,
    on_frame: OnFrame | None = None,
) -> Evaluation:
    """Score a model against recorded steering, then let it steer along the recorded path.

    Args:
        model: A model's file, a Keras model or a `Pilot`.
        data: Recordings or shard folders, or what `read_data` made of them.
        on_frame: Gets each view of the replay, the model's steering and the seconds driven.
    """
    if not isinstance(data, Data):
        data = read_data(data, progress=progress)
    pilot = load_pilot(model)
    pilot.signature.require(
        data.frame_size, data.steering_unit, f"{pilot.name} on {data.parts[0].source}"
    )
    offline = measure_offline(pilot, data, progress)
    reason = why_no_path(data)
    return Evaluation(offline, None if reason else replay(pilot, data, progress, on_frame), reason)
