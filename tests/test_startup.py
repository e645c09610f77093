import subprocess
import sys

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
