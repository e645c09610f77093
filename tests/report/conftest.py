import pytest

from bcnet.models.build import build_model
from bcnet.options import TrainOptions
from bcnet.pipeline.examples import select_examples, with_data_defaults
from bcnet.records import read_data
from bcnet.training.result import Performance, TrainResult
from tests.support import write_recording


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    """Its validation frames steer ±0.5, so the best constant answer errs by 0.25."""
    folder = tmp_path_factory.mktemp("data")
    data = read_data(write_recording(folder / "a", 8))
    validation = read_data(write_recording(folder / "b", 2, seed=1, steering=[-0.5, 0.5]))
    options = with_data_defaults(TrainOptions(model="compact", epochs=3), data)
    return TrainResult(
        model=build_model("compact"),
        output="model.keras",
        history={"loss": [0.3, 0.2, 0.1], "val_loss": [0.2, 0.11, 0.1]},
        options=options,
        selection=select_examples(data, validation, options),
        performance=Performance("an abacus", "float32", 1234.0, 5.0, 0.0, 0.0, 1.0, 1_500_000_000),
        base_model=None,
        is_chief=True,
    )
