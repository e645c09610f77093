"""The WebSocket server that the simulator connects to."""

import asyncio
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.typing import Origin

from bcnet import limits
from bcnet.driving import protocol
from bcnet.driving.conversation import Conversation
from bcnet.driving.options import DriveOptions
from bcnet.driving.pilot import ModelLike, Pilot, load_pilot, require_simulator_model
from bcnet.driving.saliency import Saliency
from bcnet.driving.video import Video, open_video
from bcnet.errors import BcnetError
from bcnet.rig import SIMULATOR

__all__ = ["DriveOptions", "drive", "listen"]

Notify = Callable[[str], object]

_STOP_POLL_SECONDS = 0.1

_logger = logging.getLogger(__name__)
# Anything may knock on an open port, and the library would print a traceback for each.
_logger.addFilter(lambda record: record.msg != "opening handshake failed")


def drive(
    model: ModelLike,
    options: DriveOptions | None = None,
    *,
    on_ready: Callable[[str, int], object] = lambda host, port: None,
    notify: Notify = lambda line: None,
    stop: threading.Event | None = None,
) -> None:
    """Steer every simulator that connects, until `stop` is set or Ctrl-C is pressed.

    Args:
        model: A model's file, a Keras model or a `Pilot`.
        on_ready: Gets the address and the port, once the first frame can be answered.
        notify: Gets a line for each connection, and for each kind of bad frame.
    """
    options = options or DriveOptions()
    pilot = load_pilot(model)
    require_simulator_model(pilot)
    overlay = Saliency(pilot).overlay if options.saliency else None

    async def run(listener: socket.socket, video: Video | None) -> None:
        host, port = listener.getsockname()[:2]
        # Browsers name the page that they act for, and the simulator names none. Some client
        # libraries name the server itself, which no page can do because it serves none.
        own_origins = [Origin(f"http://{name}:{port}") for name in (host, "localhost")]
        async with serve(
            lambda connection: _talk(connection, pilot, options.speed, video, notify),
            sock=listener,
            origins=[None, *own_origins],
            create_connection=_PromptConnection,
            compression=None,
            ping_interval=None,  # the simulator does the pinging, and may pause for long
            close_timeout=1,
            max_size=limits.WEBSOCKET_MESSAGE_BYTES,
            logger=_logger,
        ):
            on_ready(host, port)
            while not (stop and stop.is_set()):
                await asyncio.sleep(_STOP_POLL_SECONDS)

    with (
        listen(options) as listener,
        open_video(options.video, SIMULATOR.frame_size, overlay) as video,
    ):
        asyncio.run(run(listener, video))
    if video:
        notify(video.describe())


def listen(options: DriveOptions) -> socket.socket:
    """Take the port, or say why it cannot be had."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    refusal = f"cannot listen on {options.host}, port {options.port}"
    try:
        address = socket.getaddrinfo(options.host, options.port, family)[0][4]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError):
        raise BcnetError(f"{refusal}: no such host") from None
    except OSError as error:
        raise BcnetError(f"{refusal}: {os.strerror(error.errno or 0)}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _talk(
    connection: ServerConnection, pilot: Pilot, mph: float, video: Video | None, notify: Notify
) -> None:
    conversation = Conversation(pilot, mph, notify)
    notify(f"The simulator connected from {connection.remote_address[0]}.")
    ending = "ended"
    try:
        for packet in protocol.handshake():
            await connection.send(packet)
        async for message in connection:
            if message == protocol.CLOSE:
                break
            # The network runs on this thread: handing over to another would only add delay.
            if isinstance(message, str) and (answer := conversation.answer(message)):
                await connection.send(answer.text)
                if video and answer.frame is not None:
                    video.offer(answer.frame, conversation.steering, time.monotonic())
    except ConnectionClosed as error:
        ending = f"was cut off ({error})"
    notify(
        f"The connection {ending} after {conversation.frames:,} good frames "
        f"and {conversation.bad_frames:,} bad."
    )


class _PromptConnection(ServerConnection):
    """Acknowledges data at once, where Linux would take 40 ms.

    A client that writes a frame in fragments, as the simulator does, may hold the rest back until
    the first is acknowledged (Nagle's algorithm).
    """

    def data_received(self, data: bytes) -> None:
        if sys.platform == "linux":
            tcp = self.transport.get_extra_info("socket")
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        super().data_received(data)
