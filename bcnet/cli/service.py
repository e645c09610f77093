"""`bcnet-service`: a dispatcher or a worker of the tf.data service."""

import argparse
import signal
import socket
import sys

from bcnet import startup
from bcnet.cli.parser import Parser
from bcnet.cli.run import run
from bcnet.errors import BcnetError

_WARNING = (
    "This service has no authentication or encryption, and TensorFlow makes it listen on every "
    "interface. Whoever reaches its port can run code as you: keep it behind a firewall."
)
_WORKER_TIMEOUT_MS, _HEARTBEAT_MS = 5000, 500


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
    try:
        # gRPC would share a port that is in use, and take half of its connections.
        socket.create_server(("localhost", port)).close()
    except (OSError, OverflowError) as error:
        raise BcnetError(f"cannot listen on port {port}: {error}") from None
    print(_WARNING, file=sys.stderr)
    startup.import_tensorflow()
    from tensorflow.data.experimental import service

    # The servers block in native code, where Python's own handler would never run.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if is_dispatcher:
        server = service.DispatchServer(
            service.DispatcherConfig(port=port, worker_timeout_ms=_WORKER_TIMEOUT_MS)
        )
        print(f"Dispatcher listening on port {server.target.rpartition(':')[2]}", flush=True)
    else:
        print(f"Joining the dispatcher at {arguments.dispatcher}", file=sys.stderr)
        server = service.WorkerServer(
            service.WorkerConfig(
                dispatcher_address=arguments.dispatcher.removeprefix("grpc://"),
                worker_address=f"{arguments.host}:%port%",
                port=port,
                heartbeat_interval_ms=_HEARTBEAT_MS,
            )
        )
        print("Worker ready", flush=True)
    server.join()


if __name__ == "__main__":
    main()
