"""The whole pipeline, from a recording to finished batches, against Pillow and NumPy."""

import csv

import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import bcnet
from tests.support import write_recording

PLAIN = {"smoothing": 0, "shift": 0, "lighting": 0, "validation_share": 0, "correction": 0.1}
CROP_BYTES = 80 * 320 * 3


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("a recording"), 35)


def by_pillow(recording):
    """Each example's steering, by its pixels."""
    examples = {}
    for *names, steering, _, _, _ in csv.reader(
        (recording / "driving_log.csv").read_text().splitlines()
    ):
        for name, correction in zip(names, (0, 0.1, -0.1), strict=True):
            crop = np.asarray(Image.open(recording / name))[55:135]
            examples[crop.tobytes()] = float(steering) + correction
            examples[crop[:, ::-1].tobytes()] = -(float(steering) + correction)
    return examples


def epoch(dataset):
    images, targets = zip(*dataset.as_numpy_iterator(), strict=True)
    return np.concatenate(images), np.concatenate(targets)


def keys(images):
    return [image.astype(np.uint8).tobytes() for image in images]


def raw(recording, **options):
    return bcnet.make_datasets(recording, bcnet.DataOptions(**PLAIN | options), normalise=False)[0]


@pytest.mark.parametrize(
    "options",
    [
        {"cache": "auto"},
        {"cache": "off"},
        {"cache": f"{70 * CROP_BYTES / 1000}KB"},
        {"cache": "off", "decoder": "dali"},
    ],
    ids=["cached", "streamed", "partly cached", "dali"],
)
def test_an_epoch_shows_each_image_once_plain_and_once_mirrored(recording, options):
    if "decoder" in options:
        pytest.importorskip("nvidia.dali")
    expected, dataset = by_pillow(recording), raw(recording, **options)
    orders = []
    for _ in range(2):
        images, targets = epoch(dataset)
        orders.append(keys(images))
        assert sorted(orders[-1]) == sorted(expected)
        assert targets[:, 0] == pytest.approx([expected[key] for key in orders[-1]], abs=1e-6)
    assert orders[0] != orders[1]


def test_cameras_mirroring_and_crop_are_options(recording):
    images, _ = epoch(raw(recording, cameras=("left",), mirror=False, crop=(20, 50)))
    lefts = [np.asarray(Image.open(path))[20:50] for path in recording.glob("IMG/left*")]
    assert sorted(keys(images)) == sorted(keys(lefts))


@pytest.mark.parametrize("cache", ["auto", "off"])
def test_batches_mix_whole_drives(tmp_path, cache):
    # Each drive is longer than the shuffle buffer, and its steering tells the place in it.
    for seed, steering in enumerate(np.linspace(-0.8, 0.8, 1600).round(4).reshape(2, -1)):
        write_recording(tmp_path / str(seed), 800, seed=seed, size=(16, 32), steering=steering)
    _, targets = epoch(raw(tmp_path, cache=cache, mirror=False, correction=0, seed=0))
    assert abs(np.corrcoef(np.arange(len(targets)), targets[:, 0])[0, 1]) < 0.15
    assert targets[: 64 * 70].reshape(-1, 64).std(axis=1).min() > 0.7 * targets.std()


def test_a_seed_repeats_the_order_and_the_augmentation(recording):
    first, again, other = (epoch(raw(recording, seed=n, shift=9))[1] for n in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_global_seed_changes_nothing(recording):
    orders = []
    for global_seed in (None, 3):
        tf.random.set_seed(global_seed)
        orders.append(epoch(raw(recording, seed=1, cache="off"))[1])
    assert np.array_equal(*orders)


def test_your_own_model_fits_the_datasets(recording):
    training, validation = bcnet.make_datasets(recording, bcnet.DataOptions(seed=0, smoothing=0))
    images, _ = epoch(validation)
    assert len(images) == 7
    assert set(keys(images * 128 + 128)) <= set(by_pillow(recording))
    keras.utils.set_random_seed(0)
    layers = [keras.layers.AveragePooling2D((80, 16)), keras.layers.Flatten()]
    model = keras.Sequential([*layers, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.02), "mse")
    history = model.fit(training, validation_data=validation, epochs=12, shuffle=False).history
    assert history["val_loss"][-1] < history["val_loss"][0] / 2
