import subprocess
import sys

import numpy as np
import pytest

from bcnet.driving.pilot import load_pilot
from bcnet.errors import BcnetError
from tests.driving.support import save_small_model


def test_equals_plain_keras_for_any_batch(tmp_path):
    model = save_small_model(tmp_path / "model.keras")
    frames = np.random.default_rng(0).integers(0, 256, (35, 160, 320, 3), dtype=np.uint8)
    expected = model.predict(frames.astype(np.float32), verbose=0)
    for pilot in (load_pilot(tmp_path / "model.keras"), load_pilot(model)):
        assert load_pilot(pilot) is pilot
        for count in (0, 1, 35):
            outputs = pilot.predict(frames[:count])
            assert (outputs.dtype, outputs.shape) == (np.float32, (count, 1))
            np.testing.assert_allclose(outputs, expected[:count], atol=1e-6)


def test_refuses_a_missing_file(tmp_path):
    with pytest.raises(BcnetError, match=r"absent\.keras: no such model file"):
        load_pilot(tmp_path / "absent.keras")


def test_driving_and_evaluation_import_without_tensorflow():
    program = "import sys, bcnet.driving.server, bcnet.evaluation; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "bcnet.driving.pilot" in modules
    assert not {"tensorflow", "keras"} & set(modules)
