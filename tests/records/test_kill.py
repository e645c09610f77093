"""`kill -9` before each change that a conversion makes to its folder."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from bcnet.errors import BcnetError
from bcnet.records import convert, read_data
from tests.records.support import examples, shards_in, steering, steering_in
from tests.support import environment

# The audit hook picks the moment, which a timer could not do repeatably.
KILLED_CONVERSION = """
import itertools, os, signal, sys
from bcnet.records import convert

recording, output, moment = sys.argv[1:]
moments = itertools.count()

def kill_at_the_moment(event, arguments):
    path = str(arguments[0]) if event in ("open", "os.rename", "os.remove") else ""
    changes = path.startswith(output) and (event != "open" or arguments[2] & os.O_WRONLY)
    is_mid_shard = "right_" in path and path.endswith("_500.jpg")
    if (changes or is_mid_shard) and next(moments) == int(moment):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_at_the_moment)
convert(recording, output, shards=2)
"""


def was_killed(recording, output, moment):
    command = [sys.executable, "-c", KILLED_CONVERSION, recording, output, str(moment)]
    status = subprocess.run(command, env=environment(), timeout=300).returncode
    assert status in (0, -signal.SIGKILL)
    return status != 0


def test_the_old_shards_or_the_new_are_whole_and_the_next_run_tidies_up(lap, other, out):
    outcomes = []
    for moment in itertools.count():
        shutil.rmtree(out, ignore_errors=True)
        convert(lap, out)
        (out / "notes.txt").write_text("mine")
        if not was_killed(other, out, moment):
            break
        outcomes.append(steering_in(read_data(out, verify=True)))
        convert(lap, out)
        assert len(examples(*shards_in(out))) == 12
        assert len(os.listdir(out)) == 4 and (out / "notes.txt").exists()
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [
        steering(lap),
        steering(other),
    ]


def test_a_killed_first_conversion_is_not_trusted(lap, out):
    moments = itertools.count(4)
    while not shards_in(out):
        assert was_killed(lap, out, next(moments))
    with pytest.raises(BcnetError, match="did not finish"):
        read_data(out)
    convert(lap, out)
    assert steering_in(read_data(out, verify=True)) == steering(lap)
