import numpy as np
import pytest
import tensorflow as tf

from bcnet.options import DataOptions
from bcnet.pipeline.device import DeviceStage
from bcnet.pipeline.examples import Examples
from bcnet.pipeline.host import Batch
from bcnet.report.illustration import corrected_steering, steps
from bcnet.rig import DEGREES, LEFT, NORMALISED
from bcnet.view import View


class HighestDice:
    def uniform(self, examples, each, salt):
        return tf.fill((examples, each), 0.99999)


@pytest.mark.parametrize(
    ("unit", "stride", "mirror"),
    [(NORMALISED, 1, True), (DEGREES, 2, True), (NORMALISED, 1, False)],
)
def test_the_illustration_is_what_the_device_stage_makes(unit, stride, mirror):
    frame = np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8)
    view = View((20, 40), 5, 15, stride)
    options = DataOptions(correction=0.1, shift=6, lighting=0.3, mirror=mirror)
    example = Examples(None, np.int32([0]), np.int32([LEFT]), np.float32([[0.25]]))
    cropped, *_, last = steps(frame, corrected_steering(example, options)[0], unit, view, options)
    assert cropped.pixels.shape == view.shape

    parts = example.rows, cropped.pixels[None], example.targets, example.cameras
    stage = DeviceStage.for_training(options, view, unit, 1.0, 0.0)
    made = stage(Batch(*map(tf.constant, parts)), HighestDice())
    np.testing.assert_allclose(last.pixels, made.images[-1], atol=1.01)
    assert last.steering == pytest.approx(float(made.targets[-1, 0]), rel=1e-5)
