import gc
import os
import subprocess
import sys

import pytest

from bcnet import startup, threads
from tests.support import environment

LOADED_WHEN_THE_IMPORT_STARTS = """
import sys
import numpy
from bcnet import startup

startup.import_tensorflow = lambda: print("numpy.ma" in sys.modules)
with startup.importing_tensorflow():
    pass
"""


def test_numpy_has_walked_its_types_before_the_background_import_adds_any():
    command = [sys.executable, "-c", LOADED_WHEN_THE_IMPORT_STARTS]
    assert subprocess.check_output(command, env=environment(), text=True) == "True\n"


@pytest.mark.parametrize("set_collector", [gc.disable, gc.enable])
def test_tracing_leaves_the_interpreter_as_the_caller_set_it(set_collector):
    set_collector()
    before = gc.isenabled(), sys.getswitchinterval()
    with pytest.raises(KeyError), startup.tracing():
        raise KeyError
    after = gc.isenabled(), sys.getswitchinterval()
    gc.enable()
    assert after == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets priority by thread")
def test_a_thread_that_gives_way_lowers_only_its_own_priority():
    def lowered():
        threads.give_way()
        return os.nice(0)

    before = os.nice(0)
    assert threads.in_background(lowered).result() == min(19, before + 5)
    assert os.nice(0) == before
