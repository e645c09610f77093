import json

import pytest

from bcnet.errors import BcnetError
from bcnet.training.tf_config import Membership, read_tf_config
from tests.support import assert_refused, bcnet

A, B, C = "localhost:1", "localhost:2", "[::1]:3"


def config(cluster, role="worker", index=0):
    return json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("", Membership()),
        ("{}", Membership()),
        (config({"worker": [A, B]}, index="1"), Membership((A, B), 1)),
        (config({"worker": [B, C], "chief": [A]}, index=1), Membership((A, B, C), 2)),
        (config({"chief": [A]}, "chief"), Membership((A,), 0)),
        (config({"chief": [], "worker": [A]}), Membership((A,), 0)),
    ],
)
def test_the_chief_comes_first(monkeypatch, text, members):
    monkeypatch.setenv("TF_CONFIG", text)
    assert read_tf_config() == members


def test_workers_on_one_machine_are_counted():
    assert [Membership((A, B, C), n).workers_on_this_machine for n in range(3)] == [2, 2, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{'cluster'", "not valid JSON"),
        ("[]", "must look like"),
        (json.dumps({"cluster": {"worker": [A]}}), "must look like"),
        (config({"worker": A}), "must look like"),
        (config({"worker": [1]}), "must look like"),
        (config({"worker": [A]}, index="$RANK"), "must look like"),
        (config({"worker": [A], "ps": [B]}), "no use for 'ps'"),
        (config({"chief": [A, B]}, "chief"), "only one chief"),
        (config({"worker": ["localhost"]}), "must be HOST:PORT, not 'localhost'"),
        (config({"worker": ["localhost:70000"]}), "must be HOST:PORT"),
        (config({"chief": [A], "worker": [A]}), "listed twice"),
        (config({"worker": [A, B]}, index=2), "no worker with index 2"),
        (config({"worker": [A, B]}, index=-1), "no worker with index -1"),
        (config({"worker": [A, B]}, "evaluator"), "no evaluator"),
    ],
)
def test_a_wrong_one_is_refused(monkeypatch, text, cause):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(BcnetError, match=f"^TF_CONFIG: .*{cause}"):
        read_tf_config()


def test_the_command_refuses_it_before_reading_data(tmp_path):
    result = bcnet("train", "-i", "absent", env={"TF_CONFIG": "{"}, cwd=tmp_path)
    assert_refused(result, "TF_CONFIG")
