"""The built-in networks, layer by layer. Needs no TensorFlow."""

from dataclasses import dataclass

from bcnet.rig import SIMULATOR
from bcnet.view import View


@dataclass(frozen=True)
class Convolution:
    filters: int
    size: int
    strides: tuple[int, int] = (1, 1)
    pooled: bool = False
    """Followed by 2×2 max pooling."""


@dataclass(frozen=True)
class Dense:
    units: int
    dropout_first: bool = False


@dataclass(frozen=True)
class Network:
    """ReLU follows every layer here. The linear output layer is implied."""

    convolutions: tuple[Convolution, ...]
    head: tuple[Dense, ...]
    simulator_rows: tuple[int, int]
    """The crop of the simulator's frames."""
    width: int = SIMULATOR.frame_size[1]
    """Wider frames are thinned to about this many columns."""
    epochs: int = 5
    learning_rate: float = 0.001

    def view(self, frame_size: tuple[int, int], crop: tuple[int, int] | None = None) -> View:
        """Another camera's frames lose their top third, which is mostly sky or wall."""
        height, width = frame_size
        simulated = frame_size == SIMULATOR.frame_size
        top, bottom = crop or (self.simulator_rows if simulated else (height // 3, height))
        return View(frame_size, top, bottom, stride=max(1, round(width / self.width)))


NETWORKS = {
    # After Bojarski et al., "End to End Learning for Self-Driving Cars" (2016).
    "nvidia": Network(
        convolutions=(
            Convolution(24, 5, (2, 2)),
            Convolution(36, 5, (2, 2)),
            Convolution(48, 5, (2, 2)),
            Convolution(64, 3),
            Convolution(64, 3),
        ),
        head=(Dense(100, dropout_first=True), Dense(50), Dense(10)),
        simulator_rows=(55, 135),
    ),
    "pooled": Network(
        convolutions=(
            Convolution(24, 5, pooled=True),
            Convolution(36, 5, pooled=True),
            Convolution(48, 5, pooled=True),
            Convolution(64, 3),
            Convolution(64, 3),
        ),
        head=(Dense(100), Dense(50, dropout_first=True), Dense(10, dropout_first=True)),
        simulator_rows=(50, 140),
        epochs=3,
    ),
    # Its channels come in sixteens, which fill a processor's vector registers.
    "compact": Network(
        convolutions=(
            Convolution(16, 4, (4, 4)),
            Convolution(32, 3, (1, 2)),
            Convolution(32, 3, (2, 2)),
            Convolution(64, 3, (1, 1)),
        ),
        head=(Dense(128, dropout_first=True), Dense(16)),
        simulator_rows=(55, 135),
        width=160,
        epochs=2,
        learning_rate=0.002,
    ),
}
