"""Whole jobs through the Python API."""

import time

import numpy as np

import bcnet
from benchmarks.contenders.work import Figures, Work, rate

_LATENCY_FRAMES = 500


def convert(recording: str) -> Figures:
    images, run = len(Work(recording)), bcnet.convert
    return rate(images, lambda: run(recording, "shards"))


def train(recording: str, network: str, epochs: int) -> Figures:
    options = bcnet.TrainOptions(model=network, epochs=epochs, validation_share=0)
    result = bcnet.train(recording, "model.keras", options)
    return {"images/s in steps": result.performance.images_per_second}


def first_batch(shards: str) -> Figures:
    make_datasets = bcnet.make_datasets
    start = time.perf_counter()
    next(iter(make_datasets(shards, bcnet.DataOptions(cache="off", validation_share=0))[0]))
    return {"seconds": time.perf_counter() - start}


def evaluate(model: str, recording: str) -> Figures:
    from bcnet.startup import import_tensorflow

    import_tensorflow()
    start = time.perf_counter()
    bcnet.evaluate(model, recording)
    return {"seconds": time.perf_counter() - start}


def predict(model: str, recording: str) -> Figures:
    frame = bcnet.read_data(recording).pixels(0)[None]
    pilot = bcnet.load_pilot(model)
    milliseconds = []
    for _ in range(_LATENCY_FRAMES):
        start = time.perf_counter()
        pilot.predict(frame)
        milliseconds.append(1000 * (time.perf_counter() - start))
    return {"predict ms": float(np.median(milliseconds))}
