"""Decoded crops in memory: NumPy writes them, and TensorFlow reads the same bytes."""

import concurrent.futures
import math
import mmap

import numpy as np
import tensorflow as tf

from bcnet import hardware
from bcnet.threads import give_way, in_background
from bcnet.view import View

# The cache takes half of what is left after TensorFlow and the model have theirs.
_RESERVED_BYTES, _CACHE_SHARE = 1.5e9, 0.5


def automatic_cache_bytes() -> int:
    return int(max(0, hardware.memory_limit() - _RESERVED_BYTES) * _CACHE_SHARE)


class CropCache:
    """Room for `count` crops. It costs nothing until it is written."""

    def __init__(self, count: int, view: View) -> None:
        size = count * math.prod(view.shape)
        # Aligned as TensorFlow needs. NumPy's huge pages are slow to touch in a virtual machine.
        pages = mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)
        self._crops = np.frombuffer(pages, np.uint8, size).reshape(count, *view.shape)
        with tf.device("CPU:0"):
            # As a variable, it is never taken for a constant and folded into a graph.
            shared = tf.experimental.dlpack.from_dlpack(self._crops.__dlpack__())
            self._variable = tf.Variable(shared, trainable=False)
        self.filled = 0
        self._abandoned = False

    def read(self) -> tf.Tensor:
        """All of it, without a copy. A variable's own `sparse_read` would make one."""
        return self._variable.read_value()

    def fill(self, batches: tf.data.Dataset) -> concurrent.futures.Future[None]:
        """Store `(ids, crops)` batches, on another thread."""

        def store() -> None:
            give_way()  # to the thread that traces meanwhile, which no other core can help
            for ids, crops in batches:
                if self._abandoned:
                    return
                self._crops[np.asarray(ids)] = np.asarray(memoryview(crops))
                self.filled += len(ids)

        return in_background(store)

    def abandon(self) -> None:
        self._abandoned = True
