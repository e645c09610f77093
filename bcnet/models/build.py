"""Building a network out of standard Keras layers."""

import keras
import numpy as np
from keras import layers

from bcnet import rig
from bcnet.models.networks import NETWORKS
from bcnet.models.signature import DEGREES_LAYER
from bcnet.view import View

# Pixels become (x - 128) / 128.
PIXEL_SCALE, PIXEL_OFFSET = 1 / 128, -1.0


def build_model(
    name: str = "nvidia",
    view: View | None = None,
    *,
    dropout: float = 0.2,
    throttle: bool = False,
    steering_unit: str = rig.NORMALISED,
    seed: int | None = None,
) -> keras.Model:
    """An untrained float32 model from raw RGB frames, 0 to 255, to steering (and throttle)."""
    network = NETWORKS[name]
    view = view or network.view(rig.SIMULATOR.frame_size)
    seeds = np.random.default_rng(seed)

    def weighted(kind: type[layers.Layer], *arguments: object, **settings: object) -> layers.Layer:
        initializer = keras.initializers.GlorotUniform(int(seeds.integers(2**31)))
        return kind(*arguments, kernel_initializer=initializer, dtype="float32", **settings)

    frames = keras.Input((*view.frame_size, 3), name="frames", dtype="float32")
    rows_cut = (view.top, view.frame_size[0] - view.bottom)
    x = layers.Cropping2D((rows_cut, (0, 0)), name="crop", dtype="float32")(frames)
    if view.stride > 1:
        x = layers.MaxPooling2D(1, view.stride, name="thin", dtype="float32")(x)
    x = layers.Rescaling(PIXEL_SCALE, PIXEL_OFFSET, name="normalise", dtype="float32")(x)
    for number, convolution in enumerate(network.convolutions, 1):
        # Small frames would shrink to nothing without padding.
        fits = min(x.shape[1:3]) >= convolution.size + convolution.pooled
        padding = "valid" if fits else "same"
        x = weighted(
            layers.Conv2D,
            convolution.filters,
            convolution.size,
            convolution.strides,
            padding,
            activation="relu",
            name=f"convolution_{number}",
        )(x)
        if convolution.pooled:
            x = layers.MaxPooling2D(2, padding=padding, name=f"pool_{number}", dtype="float32")(x)
    x = layers.Flatten(name="flatten", dtype="float32")(x)
    for number, dense in enumerate(network.head, 1):
        if dense.dropout_first:
            x = layers.Dropout(dropout, name=f"dropout_{number}", dtype="float32")(x)
        x = weighted(layers.Dense, dense.units, activation="relu", name=f"dense_{number}")(x)
    x = weighted(layers.Dense, 1 + throttle, name="steering")(x)
    if steering_unit == rig.DEGREES:
        x = layers.Rescaling(rig.STEERING_SCALE[rig.DEGREES], name=DEGREES_LAYER, dtype="float32")(
            x
        )
    return keras.Model(frames, x, name=name)
