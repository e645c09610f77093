"""The one exception that bcnet raises for a user's mistake or a damaged file."""


class BcnetError(Exception):
    """A problem that the user can fix. Its message names the file, the place and the cause."""


class Interrupted(KeyboardInterrupt):
    """Work stopped on a signal, after saving what it had."""

    def __init__(self, message: str, signal: int) -> None:
        super().__init__(message)
        self.signal = signal


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
