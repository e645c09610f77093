"""What a model takes and gives, read from the model itself. Needs no TensorFlow to import."""

from dataclasses import dataclass
from typing import Any

from bcnet import rig
from bcnet.errors import BcnetError
from bcnet.logs.images import describe_size

# A model that answers in degrees ends in a layer of this name.
DEGREES_LAYER = "steering_degrees"


@dataclass(frozen=True)
class Signature:
    """Raw RGB frames of `frame_size` go in; steering, then throttle if learned, come out."""

    frame_size: tuple[int, int]
    outputs: int = 1
    steering_unit: str = rig.NORMALISED

    @classmethod
    def of(cls, model: Any, place: str = "the model") -> "Signature":
        """Read a Keras model's, or refuse one that is no steering model."""
        try:
            _, height, width, channels = model.input_shape
            _, outputs = model.output_shape
            frame_size = int(height), int(width)
        except (AttributeError, TypeError, ValueError):
            channels = outputs = None
        if channels != 3 or outputs not in (1, 2):
            raise BcnetError(
                f"{place}: not a steering model: it must take RGB frames of one size, "
                "and give steering, or steering and throttle"
            )
        in_degrees = model.layers[-1].name == DEGREES_LAYER
        return cls(frame_size, outputs, rig.DEGREES if in_degrees else rig.NORMALISED)

    def require(self, frame_size: tuple[int, int], steering_unit: str, place: str) -> None:
        """Refuse data that this model was not made for."""
        if frame_size != self.frame_size:
            raise BcnetError(
                f"{place}: the model takes {describe_size(self.frame_size)} frames, "
                f"but these are {describe_size(frame_size)}"
            )
        if steering_unit != self.steering_unit:
            raise BcnetError(
                f"{place}: the model's steering unit is {self.steering_unit}, "
                f"but the data's is {steering_unit}"
            )
