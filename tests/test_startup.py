import subprocess
import sys

from tests.support import environment

TYPES_DURING_THE_IMPORT = """
import sys
import numpy
from bcnet import startup

with startup.importing_tensorflow():
    before = set(numpy.sctypeDict)
assert "keras" in sys.modules
assert set(numpy.sctypeDict) == before
"""


def test_the_background_import_leaves_numpys_tables_alone():
    subprocess.run([sys.executable, "-c", TYPES_DURING_THE_IMPORT], env=environment(), check=True)
