import numpy as np
import pytest
import tensorflow as tf

import bcnet
from bcnet import hardware
from bcnet.pipeline.examples import select_examples
from bcnet.pipeline.memory import automatic_cache_bytes
from bcnet.pipeline.stages import Stages
from bcnet.view import View
from tests.support import write_recording

VIEW = View((16, 32), 4, 14)


@pytest.mark.parametrize(("cache", "cached"), [("auto", 60), ("off", 0), ("40KB", 32)])
def test_skipping_resumes_the_same_order_from_any_step(tmp_path, cache, cached):
    data = bcnet.read_data(write_recording(tmp_path, 20, size=VIEW.frame_size), sharded=True)
    options = bcnet.DataOptions(batch_size=32, cache=cache, validation_share=0)
    stages = Stages(select_examples(data, None, options), VIEW, options)
    stages.wait_until_cached()
    assert stages.training.cached == cached

    def batches(skip):
        epochs = stages.training.epochs(tf.data.Dataset.range(5, 7), skip=skip)
        return [(batch.ids.numpy().tolist(), int(np.sum(batch.crops))) for batch in epochs]

    whole = batches(0)
    assert len(whole) == 8
    for skip in (1, 2, 3):
        assert batches(skip) == whole[skip:]


def test_the_cache_budget_respects_a_container(tmp_path, monkeypatch):
    group = "/pod/job"
    (tmp_path / "pod/job").mkdir(parents=True)
    (tmp_path / "pod/job/memory.max").write_text("max\n")
    (tmp_path / "pod/memory.max").write_text("2500000000\n")
    read = hardware._read
    monkeypatch.setattr(hardware, "_CGROUPS", tmp_path)
    monkeypatch.setattr(
        hardware, "_read", lambda path: f"0::{group}" if path == "/proc/self/cgroup" else read(path)
    )
    assert automatic_cache_bytes() == 500_000_000
