#!/usr/bin/env python3
"""Convert recordings to sharded TFRecords. The same command is installed as `bcnet-convert`."""

from bcnet.cli.convert import main

if __name__ == "__main__":
    main()
