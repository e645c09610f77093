"""Peers that only decode: NVIDIA DALI on the CPU, and libjpeg-turbo on every core."""

import math
from pathlib import Path

import simplejpeg

from bcnet import hardware
from bcnet.threads import in_parallel
from benchmarks.contenders.work import BATCH, Figures, Work, drain, rate


def dali_input(recording: str, epochs: int) -> Figures:
    from nvidia import dali

    work = Work(recording)
    pipeline = dali.Pipeline(BATCH, hardware.cores(), device_id=None)
    with pipeline:
        jpegs, labels = dali.fn.readers.file(files=work.paths, random_shuffle=True)
        rows = {"start": [work.view.top], "end": [work.view.bottom], "axes": [0]}
        pipeline.set_outputs(dali.fn.decoders.image_slice(jpegs, **rows), labels)
    pipeline.build()
    batches = math.ceil(len(work) * epochs / BATCH)
    return rate(batches * BATCH, lambda: drain(pipeline.run() for _ in range(batches)))


def decode_only(recording: str) -> Figures:
    paths = Work(recording).paths

    def decode(start: int) -> None:
        for path in paths[start : start + BATCH]:
            simplejpeg.decode_jpeg(Path(path).read_bytes())

    return rate(len(paths), lambda: in_parallel(decode, range(0, len(paths), BATCH)))
