"""Runs one contender: `python -m benchmarks.contenders MODULE.FUNCTION JSON`."""

import importlib
import json
import os
import sys

from bcnet import hardware

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    contender = getattr(importlib.import_module(f"benchmarks.contenders.{module}"), function)
    figures = contender(**json.loads(sys.argv[2]))
    print(json.dumps({"peak MB": hardware.peak_memory() / 1e6, **figures}), flush=True)
    os._exit(0)
