"""How every command starts and ends."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Callable

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.errors import BcnetError

Command = Callable[[argparse.Namespace], None]


def run(parser: Parser, command: Command, *, abrupt: bool = False) -> None:
    """Run `command`, turning what a user can fix into one line and a non-zero exit.

    Args:
        abrupt: Skip the interpreter's shutdown, in which TensorFlow waits for its threads and
            for workers that may be gone.
    """
    status = _exit_status(parser, command)
    if abrupt:
        with contextlib.suppress(OSError):
            sys.stderr.flush()
            sys.stdout.flush()
        os._exit(status)
    if status:
        sys.exit(status)


def _exit_status(parser: Parser, command: Command) -> int:
    status = 1
    try:
        arguments = parser.read()
        startup.skip_optional_imports()
        if not arguments.verbose:
            startup.silence_native_notices()
        # File names need not be valid text in the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
        command(arguments)
        sys.stdout.flush()
        return 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return status
    except BcnetError as error:
        message = str(error)
    except OSError as error:
        message = (f"{error.filename}: " if error.filename else "") + str(error.strerror or error)
    except MemoryError:
        message = "out of memory"
    except KeyboardInterrupt as interrupt:
        message = str(interrupt) or "interrupted"
        status = 128 + getattr(interrupt, "signal", signal.SIGINT)
    print(parser.prog + ":", *message.splitlines(), file=sys.stderr)
    return status
