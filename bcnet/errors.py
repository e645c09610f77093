"""The one exception that bcnet raises for a user's mistake or a damaged file."""


class BcnetError(Exception):
    """A problem that the user can fix. Its message names the file, the place and the cause."""
