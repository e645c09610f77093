"""Tiny recordings, and shards read without bcnet."""

import csv

import numpy as np
from PIL import Image

from tests.support import write_recording

SIZE = (16, 32)


def record(folder, rows=12, *, seed=0, size=SIZE):
    return write_recording(folder, rows, seed=seed, size=size)


def logged(recording):
    with open(recording / "driving_log.csv") as log:
        return list(csv.reader(log))


def steering(*recordings):
    return [float(row[3]) for recording in recordings for row in logged(recording)]


def steering_in(data):
    return data.frames["steering"].tolist()


def image(recording, row, camera=0):
    return recording / logged(recording)[row][camera]


def repaint(path, size=SIZE):
    Image.fromarray(np.full((*size, 3), 200, np.uint8)).save(path)


def keep_rows(recording, rows):
    log = recording / "driving_log.csv"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[rows]))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def shards_in(folder):
    return sorted(folder.rglob("*.tfrecord"))


def flip_bit(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def examples(*shards):
    """Each record's features as plain TensorFlow reads them, in order of time."""
    import tensorflow as tf

    found = []
    for record in tf.data.TFRecordDataset(list(map(str, shards))).as_numpy_iterator():
        features = tf.train.Example.FromString(record).features.feature
        found.append({k: getattr(f, f.WhichOneof("kind")).value[0] for k, f in features.items()})
    return sorted(found, key=lambda example: example.get("time_ms", 0))
