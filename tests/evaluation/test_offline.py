import json

import numpy as np
import pytest

from bcnet.errors import BcnetError
from bcnet.evaluation import evaluate
from tests.driving.support import constant_pilot, pilot_of
from tests.support import write_recording

STEERING = np.tile([-0.5, -0.1, 0.0, 0.0, 0.2], 7)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("drive"), len(STEERING), steering=STEERING)


def read_the_bar(frames):
    bar = frames[:, 10].min(axis=-1) > 200
    return ((bar * np.arange(320)).sum(axis=1) / bar.sum(axis=1).clip(1) / 320 - 0.5) / 0.45


def test_errors_of_a_constant_worked_out_by_hand(recording):
    evaluation = evaluate(constant_pilot(0.1), recording)
    offline = evaluation.offline
    assert (offline.mse, offline.mae) == pytest.approx((0.43 / 5, 1.1 / 5))
    assert (offline.straight_mse, offline.straight_mae) == pytest.approx((0.3 / 5, 0.8 / 5))
    ranges = [(name, each.frames, round(each.mae, 5)) for name, each in offline.by_range.items()]
    assert ranges == [
        ("hard left", 7, 0.6),
        ("left", 7, 0.2),
        ("straight", 14, 0.1),
        ("right", 7, 0.1),
    ]
    assert offline.collapsed and "collapsed to a constant" in evaluation.describe()
    assert json.loads(json.dumps(evaluation.to_json(), allow_nan=False))["offline"]["collapsed"]


def test_predictions_line_up_with_their_rows(recording):
    offline = evaluate(pilot_of(read_the_bar), recording).offline
    np.testing.assert_allclose(offline.predicted, STEERING, atol=0.02)
    assert not offline.collapsed and offline.throttle is None


def test_scores_throttle_when_the_model_gives_it(recording):
    pilot = pilot_of(lambda frames: [[0, 0.75]] * len(frames), outputs=2)
    assert evaluate(pilot, recording).offline.throttle.mae == 0.25


def test_refuses_what_cannot_be_scored(recording):
    with pytest.raises(BcnetError, match=r"center_\w+\.jpg is not a finite number"):
        evaluate(constant_pilot(np.nan), recording)
    with pytest.raises(BcnetError, match="160x120"):
        evaluate(constant_pilot(0, frame_size=(120, 160)), recording)
