"""What this machine offers: cores, memory and vector instructions. Needs no TensorFlow."""

import contextlib
import os
import platform
import re
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_limit() -> int:
    """The machine's memory in bytes, or its container's or batch job's limit if that is lower."""
    limits = [psutil.virtual_memory().total]
    for line in _read("/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for level in (Path(group), *Path(group).parents):
            limit = _read(_CGROUPS / controllers / level.relative_to("/") / name).strip()
            if limit.isdigit():
                limits.append(int(limit))
    return min(limits)


def peak_memory() -> int:
    """The most bytes that this process has held so far."""
    if peak := re.search(r"VmHWM:\s*(\d+)", _read("/proc/self/status")):
        return int(peak[1]) * 1024
    memory = psutil.Process().memory_info()
    return getattr(memory, "peak_wset", memory.rss)


def processor_name() -> str:
    name = re.search(r"model name\s*: (.*)", _read("/proc/cpuinfo"))
    return name[1] if name else platform.processor() or platform.machine()


def bfloat16_units() -> str | None:
    """ "amx" or "avx512", where oneDNN is on and allowed to use them. Known on Linux only."""
    if os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1").lower() in ("0", "false"):
        return None
    flags = set(_read("/proc/cpuinfo").split())
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL"
    if "amx_bf16" in flags and re.search("AMX|ALL|DEFAULT", cap.upper()):
        return "amx"
    if "avx512_bf16" in flags and re.search("AMX|ALL|DEFAULT|BF16|FP16|AVX10", cap.upper()):
        return "avx512"
    return None


def _read(path: str | Path) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text()
    return ""
