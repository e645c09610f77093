"""What Keras users write: a generator, everything in NumPy, and the tutorials' tf.data."""

import math
from collections.abc import Callable, Iterator

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

from bcnet import hardware
from bcnet.models.build import build_model
from bcnet.training.precision import keep_kernels
from benchmarks.contenders.work import BATCH, Figures, Work, drain, has_bfloat16, rate, steady_rate

_GENERATOR_IMAGES = 33  # with their mirror images, batches of 66
_STEPS_PER_CALL = 8

Batches = Iterator[tuple[np.ndarray, np.ndarray]]


_iterators: list[object] = []


def _kept_iterator(dataset: tf.data.Dataset, start: Callable = tf.data.Dataset.__iter__) -> object:
    """Ending an autotuned iterator can stall for up to a minute, which would flatter bcnet."""
    _iterators.append(start(dataset))
    return _iterators[-1]


def _model(work: Work, *, tuned: bool, cropped: bool = False, seed: int = 0) -> keras.Model:
    """`tuned` is the best that plain Keras offers. XLA is on by default where there is a GPU."""
    tf.data.Dataset.__iter__ = _kept_iterator
    layers = build_model(work.network, work.view, seed=seed).layers[1 + cropped :]
    on_gpu = bool(tf.config.get_visible_devices("GPU"))
    if tuned:
        keep_kernels()
    if tuned and (on_gpu or has_bfloat16()):
        for layer in layers[:-1]:
            layer.dtype_policy = "mixed_float16" if on_gpu else "mixed_bfloat16"
    view = work.view
    rows = view.bottom - view.top if cropped else view.frame_size[0]
    frames = keras.Input((rows, view.frame_size[1], 3), dtype="uint8" if tuned else "float32")
    model = keras.Sequential([frames, *layers])
    model.compile("adam", "mse", steps_per_execution=_STEPS_PER_CALL if tuned and on_gpu else 1)
    return model


def _open(path: str) -> np.ndarray:
    return np.asarray(Image.open(path))


def _generator(work: Work) -> Batches:
    while True:
        order = np.random.permutation(len(work))
        for start in range(0, len(work), _GENERATOR_IMAGES):
            images, angles = [], []
            for number in order[start : start + _GENERATOR_IMAGES]:
                image = _open(work.paths[number])
                images += [image, np.fliplr(image)]
                angles += [work.angles[number], -work.angles[number]]
            yield np.array(images, np.float32), np.array(angles)


def generator_fit(
    recording: str, network: str, epochs: int, output: str = "", seed: int = 0
) -> Figures:
    np.random.seed(seed)
    work = Work(recording, network)
    model = _model(work, tuned=False, seed=seed)
    steps = math.ceil(len(work) / _GENERATOR_IMAGES)
    figures = rate(
        2 * len(work) * epochs,
        lambda: model.fit(_generator(work), steps_per_epoch=steps, epochs=epochs, verbose=0),
    )
    if output:
        model.save(output)
    return figures


def generator_input(recording: str, epochs: int) -> Figures:
    work = Work(recording)
    rows = slice(work.view.top, work.view.bottom)
    batches = (
        np.array([_open(path)[rows] for path in work.paths[start : start + BATCH]])
        for _ in range(epochs)
        for start in range(0, len(work), BATCH)
    )
    return rate(len(work) * epochs, lambda: drain(batches))


def numpy_fit(recording: str, network: str, epochs: int, steps: int | None = None) -> Figures:
    """Frames stay uint8, and are handed over in slices so that Keras makes no second copy."""
    work = Work(recording, network)
    model = _model(work, tuned=True)
    half = BATCH // 2

    def batches(frames: np.ndarray) -> Batches:
        while True:
            for chosen in np.resize(
                np.random.permutation(len(work)), (math.ceil(len(work) / half), half)
            ):
                images, angles = frames[chosen], work.angles[chosen]
                yield np.concatenate([images, images[:, :, ::-1]]), np.append(angles, -angles)

    def load_and_fit() -> None:
        frames = np.empty((len(work), *work.view.frame_size, 3), np.uint8)
        for number, path in enumerate(work.paths):
            frames[number] = _open(path)
        per_epoch = steps or math.ceil(len(work) / half)
        model.fit(batches(frames), steps_per_epoch=per_epoch, epochs=epochs, verbose=0)

    return rate(epochs * (steps * BATCH if steps else 2 * len(work)), load_and_fit)


def _decoded(work: Work, *, cache: bool) -> tf.data.Dataset:
    def load(path: tf.Tensor, angle: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        image = tf.ensure_shape(image, (*work.view.frame_size, 3))
        return image[work.view.top : work.view.bottom], angle

    files = tf.data.Dataset.from_tensor_slices((work.paths, work.angles))
    # Fixed settings beat the tutorials' AUTOTUNE, whose thread can hold up the end of each epoch.
    options = tf.data.Options()
    options.autotune.enabled = False
    files, calls = files.with_options(options), BATCH * hardware.cores()
    if cache:
        return files.map(load, num_parallel_calls=calls).cache().shuffle(len(work))
    return files.shuffle(len(work)).map(load, num_parallel_calls=calls)


def tutorial_fit(recording: str, network: str, epochs: int) -> Figures:
    work = Work(recording, network)
    model = _model(work, tuned=True, cropped=True)

    def add_mirrored(images: tf.Tensor, angles: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.concat([images, tf.reverse(images, [2])], 0), tf.concat([angles, -angles], 0)

    batches = _decoded(work, cache=True).batch(BATCH // 2).map(add_mirrored).prefetch(2)
    return rate(2 * len(work) * epochs, lambda: model.fit(batches, epochs=epochs, verbose=0))


def tutorial_input(recording: str, epochs: int, cache: bool) -> Figures:
    work = Work(recording)
    batches = _decoded(work, cache=cache).batch(BATCH).prefetch(2)
    return rate(len(work) * epochs, lambda: drain(batches, epochs))


def step(recording: str, network: str, batch: int, tuned: bool) -> Figures:
    work = Work(recording, network)
    model = _model(work, tuned=tuned, cropped=tuned)
    images = tf.cast(
        np.random.randint(0, 255, (batch, *model.input_shape[1:])), model.inputs[0].dtype
    )
    batches = iter(
        tf.data.Dataset.from_tensors((images, tf.random.normal([batch]))).repeat().prefetch(2)
    )
    model.train_on_batch(*next(batches))
    per_call = batch * model.steps_per_execution
    return steady_rate(per_call, lambda: float(model.train_function(batches)["loss"]))
