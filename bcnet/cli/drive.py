"""`bcnet-drive`: steer the Udacity simulator."""

import argparse
import functools
import signal
import threading

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.driving.options import DriveOptions


def main() -> None:
    parser = Parser("bcnet-drive", "Steer the Udacity simulator in its autonomous mode.")
    add, default = parser.add_argument, DriveOptions()
    add("model", metavar="MODEL", help="a saved model, or an export of one")
    add("--host", default=default.host, help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=default.port, help="0 picks a free one (default: %(default)s)")
    add("--speed", type=float, default=default.speed, metavar="MPH", help="(default: %(default)g)")
    add("--video", metavar="FILE", help="write an mp4 with the steering drawn on it")
    add("--saliency", action="store_true", help="show in the video what the network looks at")
    run(parser, _drive)


def _drive(arguments: argparse.Namespace) -> None:
    options = DriveOptions(
        arguments.host, arguments.port, arguments.speed, arguments.video, arguments.saliency
    )

    from bcnet.driving.runtimes import needs_tensorflow
    from bcnet.driving.saliency import require_saliency
    from bcnet.driving.server import drive, listen
    from bcnet.driving.video import require_video_path
    from bcnet.models.files import require_model_file

    require_model_file(arguments.model)
    if options.saliency:
        require_saliency(arguments.model)
    listen(options).close()
    if options.video is not None:
        require_video_path(options.video)
    if needs_tensorflow(arguments.model):
        startup.import_tensorflow()

    say = functools.partial(print, flush=True)
    stop = threading.Event()

    def ready(host: str, port: int) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        address = f"[{host}]" if ":" in host else host
        say(f"Listening on ws://{address}:{port} to drive at {options.speed:g} mph.")
        say("Choose autonomous mode in the simulator. Ctrl-C stops.")

    drive(arguments.model, options, on_ready=ready, notify=say, stop=stop)


if __name__ == "__main__":
    main()
