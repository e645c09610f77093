"""`bcnet-service`: a dispatcher or a worker of the tf.data service."""

import argparse
import re
import signal
import sys
import time

from bcnet import ports, startup
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.errors import BcnetError

_WARNING = (
    "This service has no authentication or encryption, and TensorFlow makes it listen on every "
    "interface. Whoever reaches its port can run code as you: keep it behind a firewall."
)
_HEARTBEAT_MS = 500


def main() -> None:
    parser = Parser("bcnet-service", f"Read and decode for bcnet-train --data-service. {_WARNING}")
    add = parser.add_argument
    add("role", choices=("dispatcher", "worker"), help="start one dispatcher and any workers")
    add("--port", type=int, help="default: 5050 for the dispatcher, and any free one for a worker")
    add("--dispatcher", default="localhost:5050", metavar="HOST:PORT", help="a worker's dispatcher")
    add("--host", default="localhost", help="the name by which trainers reach this worker")
    run(parser, _serve, abrupt=True)


def _serve(arguments: argparse.Namespace) -> None:
    is_dispatcher = arguments.role == "dispatcher"
    port = (5050 if is_dispatcher else 0) if arguments.port is None else arguments.port
    dispatcher = arguments.dispatcher.removeprefix("grpc://")
    ports.split_address(dispatcher)
    if not re.fullmatch(r"[\w.-]+|\[[\w:.]+\]", arguments.host):
        raise BcnetError(f"--host must be a name or address with no port, not {arguments.host!r}")
    # gRPC would share a port that is in use, and take half of its connections.
    ports.listen("localhost", port).close()
    print(_WARNING, file=sys.stderr)
    startup.import_tensorflow()
    from tensorflow.data.experimental import service

    if not is_dispatcher:
        _wait_for(dispatcher)
    # The servers block in native code, where Python's own handler would never run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if is_dispatcher:
        server = service.DispatchServer(service.DispatcherConfig(port=port))
        print(f"Dispatcher listening on port {server.target.rpartition(':')[2]}", flush=True)
    else:
        server = service.WorkerServer(
            service.WorkerConfig(
                dispatcher_address=dispatcher,
                worker_address=f"{arguments.host}:%port%",
                port=port,
                heartbeat_interval_ms=_HEARTBEAT_MS,
            )
        )
        print("Worker ready", flush=True)
    server.join()


def _wait_for(dispatcher: str) -> None:
    """Machines start in any order."""
    if not ports.answers(dispatcher):
        print(f"Waiting for the dispatcher at {dispatcher}", file=sys.stderr)
        while not ports.answers(dispatcher):
            time.sleep(_HEARTBEAT_MS / 1000)


if __name__ == "__main__":
    main()
