"""Written times."""

import datetime
import math

_EPOCH = datetime.datetime(1970, 1, 1)
_SECONDS_END = len("2018-07-01 18:05:36")


def parse_time(written: str) -> float:
    """Seconds since 1970 by the recording's own clock, or NaN."""
    if written[_SECONDS_END : _SECONDS_END + 1] == ":":
        # After a colon comes a count of milliseconds, which need not be padded.
        written = f"{written[:_SECONDS_END]}.{written[_SECONDS_END + 1 :]:0>3}"
    try:
        moment = datetime.datetime.fromisoformat(written)
    except ValueError:
        return math.nan
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
