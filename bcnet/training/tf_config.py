"""This process's place in a job of several machines, from `TF_CONFIG`. Needs no TensorFlow."""

import json
import os
from dataclasses import dataclass

from bcnet.errors import BcnetError
from bcnet.ports import split_address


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
        hosts = [split_address(address)[0] for address in self.addresses]
        return hosts.count(hosts[self.worker]) if hosts else 1


def read_tf_config() -> Membership:
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
        return _membership(config) if config != {} else Membership()
    except json.JSONDecodeError as error:
        raise BcnetError(f"TF_CONFIG: not valid JSON: {error}") from None
    except BcnetError as error:
        raise BcnetError(f"TF_CONFIG: {error}") from None
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError):
        raise BcnetError(
            'TF_CONFIG: must look like {"cluster": {"worker": ["HOST:PORT", ...]}, '
            '"task": {"type": "worker", "index": 0}}'
        ) from None


def _membership(config: dict) -> Membership:
    cluster, role, index = config["cluster"], config["task"]["type"], int(config["task"]["index"])
    if others := sorted(cluster.keys() - {"chief", "worker"}):
        raise BcnetError(f"bcnet has no use for {others[0]!r} tasks, only 'chief' and 'worker'")
    chief = cluster.get("chief", [])
    addresses = chief + cluster.get("worker", [])
    if len(chief) > 1:
        raise BcnetError("there can be only one chief")
    for address in addresses:
        split_address(address)
        if addresses.count(address) > 1:
            raise BcnetError(f"{address} is listed twice")
    if not 0 <= index < len(cluster.get(role, [])):
        raise BcnetError(f"the cluster has no {role} with index {index}")
    return Membership(tuple(addresses), index + (len(chief) if role == "worker" else 0))
