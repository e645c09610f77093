"""This process's place in a job of several machines, from `TF_CONFIG`. Needs no TensorFlow."""

import json
import os
import re
from dataclasses import dataclass

from bcnet.errors import BcnetError


@dataclass(frozen=True)
class Membership:
    addresses: tuple[str, ...] = ()
    """Every worker's, the chief first."""
    worker: int = 0

    @property
    def workers(self) -> int:
        return max(1, len(self.addresses))

    @property
    def workers_on_this_machine(self) -> int:
        hosts = [address.rpartition(":")[0] for address in self.addresses]
        return hosts.count(hosts[self.worker]) if hosts else 1


def read_tf_config() -> Membership:
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
        return _membership(config) if config != {} else Membership()
    except json.JSONDecodeError as error:
        raise BcnetError(f"TF_CONFIG: not valid JSON: {error}") from None
    except ValueError as error:
        raise BcnetError(f"TF_CONFIG: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise BcnetError(
            'TF_CONFIG: must look like {"cluster": {"worker": ["HOST:PORT", ...]}, '
            '"task": {"type": "worker", "index": 0}}'
        ) from None


def _membership(config: dict) -> Membership:
    cluster, role, index = config["cluster"], config["task"]["type"], int(config["task"]["index"])
    if others := sorted(cluster.keys() - {"chief", "worker"}):
        raise ValueError(f"bcnet has no use for {others[0]!r} tasks, only 'chief' and 'worker'")
    chief = cluster.get("chief", [])
    addresses = chief + cluster.get("worker", []) if chief else [] + cluster["worker"]
    if len(chief) > 1:
        raise ValueError("there can be only one chief")
    for address in addresses:
        port = re.fullmatch(r"[\w.:\[\]-]+:(\d+)", address)
        if not port or not 0 < int(port[1]) < 2**16:
            raise ValueError(f"{address!r} is not HOST:PORT")
        if addresses.count(address) > 1:
            raise ValueError(f"{address} is listed twice")
    if not 0 <= index < len(cluster.get(role, [])):
        raise ValueError(f"the cluster has no {role} with index {index}")
    return Membership(tuple(addresses), index + (len(chief) if role == "worker" else 0))
