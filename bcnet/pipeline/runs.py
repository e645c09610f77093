"""Reading and decoding images, a run of neighbouring records at a time.

Runs are read in any order, which mixes all recordings while each read stays sequential.
"""

import os

import numpy as np
import tensorflow as tf

from bcnet import hardware, storage
from bcnet.pipeline.examples import Examples
from bcnet.records.schema import IMAGE_FEATURES
from bcnet.view import View

RECORDS_PER_RUN = 16

_READ_BUFFER_BYTES = 256 * 1024
_REMOTE_READERS = 16


def run_numbers(examples: Examples) -> np.ndarray:
    """Which run each example lies in, counting from 0."""
    frames = examples.data.frames
    shards = frames["shard"][examples.rows].astype(np.int64)
    keys = shards << 32 | frames["record"][examples.rows] // RECORDS_PER_RUN
    return np.unique(keys, return_inverse=True)[1]


class Runs:
    """The runs that hold the examples numbered `ids`."""

    def __init__(self, examples: Examples, ids: slice) -> None:
        chosen = examples.take(ids)
        frames, run = examples.data.frames, run_numbers(chosen)
        records = frames["record"][chosen.rows]
        self.count = int(run.max(initial=-1)) + 1
        self.images = len(chosen)
        first_record, offset = np.full((2, self.count), np.iinfo(np.int64).max)
        np.minimum.at(first_record, run, records)
        np.minimum.at(offset, run, frames["offset"][chosen.rows])
        shard, length = np.zeros((2, self.count), np.int64)
        shard[run] = frames["shard"][chosen.rows]
        np.maximum.at(length, run, records - first_record[run] + 1)
        table = np.full((self.count, RECORDS_PER_RUN, len(IMAGE_FEATURES)), -1, np.int32)
        table[run, records - first_record[run], chosen.cameras] = np.arange(len(examples))[ids]
        paths = examples.data.shards
        remote = any(map(storage.is_remote, paths))
        self._readers = _REMOTE_READERS if remote else min(hardware.cores(), 4)
        # Absolute, because the workers of a data service have working folders of their own.
        self._paths = tf.constant(
            [
                os.fsencode(path if storage.is_remote(path) else os.path.abspath(path))
                for path in paths
            ]
        )
        self._columns = [tf.constant(column) for column in (shard, offset, length, table)]

    def read(self, numbers: tf.data.Dataset) -> tf.data.Dataset:
        """For each run number in turn, its images' ids and JPEGs."""
        return numbers.interleave(
            tf.autograph.experimental.do_not_convert(self.read_run),
            cycle_length=self._readers,
            num_parallel_calls=self._readers,
            deterministic=True,
        )

    def read_run(self, number: tf.Tensor) -> tf.data.Dataset:
        shard, offset, length, ids = (tf.gather(column, number) for column in self._columns)
        # Only the raw op can start at an offset. It checks each record's CRC.
        records = tf.raw_ops.TFRecordDatasetV2(
            filenames=tf.gather(self._paths, shard),
            compression_type="",
            buffer_size=_READ_BUFFER_BYTES,
            byte_offsets=offset,
        )
        records = tf.data.experimental.from_variant(records, tf.TensorSpec([], tf.string))
        features = dict.fromkeys(IMAGE_FEATURES, tf.io.FixedLenFeature([], tf.string, ""))
        wanted = tf.where(ids >= 0)

        @tf.autograph.experimental.do_not_convert
        def pick(batch: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            parsed = tf.io.parse_example(batch, features)
            jpegs = tf.stack([parsed[feature] for feature in IMAGE_FEATURES], axis=1)
            return tf.gather_nd(ids, wanted), tf.gather_nd(jpegs, wanted)

        return records.take(length).batch(length).map(pick)


def decode_crops(jpegs: tf.Tensor, view: View) -> tf.Tensor:
    """Decode only the rows in view. Only the accurate transform gives Pillow's pixels."""
    window = [view.top, 0, view.bottom - view.top, view.frame_size[1]]

    @tf.autograph.experimental.do_not_convert
    def decode(jpeg: tf.Tensor) -> tf.Tensor:
        crop = tf.io.decode_and_crop_jpeg(jpeg, window, channels=3, dct_method="INTEGER_ACCURATE")
        if view.stride > 1:
            crop = crop[:: view.stride, :: view.stride]
        return tf.ensure_shape(crop, view.shape)

    return tf.map_fn(decode, jpegs, fn_output_signature=tf.uint8, parallel_iterations=1)
