"""JPEG decoding with NVIDIA DALI: on the GPU when there is one, and on the CPU otherwise."""

import threading

import numpy as np
import tensorflow as tf

from bcnet import hardware
from bcnet.errors import BcnetError
from bcnet.pipeline.decoders import plain_python, shuffled
from bcnet.pipeline.runs import Runs
from bcnet.view import View


class DaliDecoder:
    """Reading, shuffling and labels stay in tf.data, so the split and the order are the same."""

    def __init__(self, view: View) -> None:
        try:
            import nvidia.dali  # noqa: F401
        except ImportError:
            raise BcnetError('the dali decoder needs NVIDIA DALI: pip install ".[dali]"') from None
        self._view = view

    def __call__(
        self, runs: Runs, order: tf.Tensor, seed: tf.Tensor, skip: tf.Tensor, batch: int
    ) -> tf.data.Dataset:
        pipeline, turn = self._pipeline(batch), threading.Lock()

        def decode(jpegs: np.ndarray) -> np.ndarray:
            with turn:
                (crops,) = pipeline.run(jpegs=[np.frombuffer(jpeg, np.uint8) for jpeg in jpegs])
                return np.array(crops.as_cpu().as_array())

        @plain_python
        def decode_batch(ids: tf.Tensor, jpegs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            crops = tf.numpy_function(decode, [jpegs], tf.uint8)
            return ids, tf.ensure_shape(crops, (None, *self._view.shape))

        read = runs.read(tf.data.Dataset.from_tensor_slices(order))
        return shuffled(read, self._view, seed, skip).batch(batch).prefetch(2).map(decode_batch)

    def _pipeline(self, batch: int):  # type: ignore[no-untyped-def]
        from nvidia import dali

        view, on_gpu = self._view, bool(tf.config.get_visible_devices("GPU"))
        pipeline = dali.Pipeline(
            batch, hardware.cores(), device_id=0 if on_gpu else None, prefetch_queue_depth=1
        )
        with pipeline:
            crops = dali.fn.decoders.image_slice(
                dali.fn.external_source(name="jpegs", dtype=dali.types.UINT8),
                start=[view.top],
                end=[view.bottom],
                axes=[0],
                device="mixed" if on_gpu else "cpu",
                jpeg_fancy_upsampling=True,
            )
            pipeline.set_outputs(
                crops[:: view.stride, :: view.stride] if view.stride > 1 else crops
            )
        pipeline.build()
        return pipeline
