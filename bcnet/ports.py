"""Checking addresses before a library uses them, as it fails obscurely or waits in silence."""

import os
import re
import socket

from bcnet.errors import BcnetError

_CONNECT_SECONDS = 10
_HOST = r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\w.%]*:[\w:.%]+\]"  # a name, IPv4 or [IPv6]


def split_address(address: str, name: str = "an address") -> tuple[str, int]:
    parts = re.fullmatch(rf"({_HOST}):(\d+)", address)
    if not parts or not 0 < int(parts[2]) < 2**16:
        raise BcnetError(f"{name} must be HOST:PORT, not {address!r}")
    return parts[1].strip("[]"), int(parts[2])


def answers(address: str) -> bool:
    try:
        socket.create_connection(split_address(address), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError):  # a name with an empty or overlong label
        return False
    return True


def listen(host: str, port: int) -> socket.socket:
    """Hold the port at which others reach this machine as `host`."""
    if not 0 <= port < 2**16:
        raise BcnetError(f"a port must be from 0 to 65535, not {port}")
    # Any other name may be that of a proxy, which cannot be bound.
    interface = host if host in ("localhost", "127.0.0.1") else ""
    both = not interface and socket.has_dualstack_ipv6()
    try:
        return socket.create_server(
            (interface, port),
            family=socket.AF_INET6 if both else socket.AF_INET,
            dualstack_ipv6=both,
            backlog=socket.SOMAXCONN,
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise BcnetError(f"cannot listen on port {port}: {cause}") from None
