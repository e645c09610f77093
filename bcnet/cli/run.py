"""How every command starts and ends."""

import argparse
import os
import signal
import sys
from collections.abc import Callable

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.errors import BcnetError


def run(parser: Parser, command: Callable[[argparse.Namespace], None]) -> None:
    """Run `command`, turning what a user can fix into one line and a non-zero exit."""
    try:
        arguments = parser.read()
        if not arguments.verbose:
            startup.silence_native_notices()
        # File names need not be valid text in the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except BcnetError as error:
        sys.exit(f"{parser.prog}: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{parser.prog}: {place}{error.strerror or error}")
    except KeyboardInterrupt as interrupt:
        print(f"{parser.prog}: {str(interrupt) or 'interrupted'}", file=sys.stderr)
        sys.exit(128 + getattr(interrupt, "signal", signal.SIGINT))
