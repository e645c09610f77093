"""A conversion split among independent jobs, each writing a `job-K-of-N` folder."""

import collections
import os
import re
from collections.abc import Iterator

import xxhash

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.logs.table import Log
from bcnet.records.manifest import has_manifest, read_manifest
from bcnet.records.part import log_digest
from bcnet.records.stretch import Stretch

job_count_in = re.compile(r"job-\d+-of-([1-9]\d*)").fullmatch


def job_folder(folder: str, job: int, jobs: int) -> str:
    return os.path.join(folder, f"job-{job}-of-{jobs}")


def share(logs: list[Log], job: int, jobs: int) -> Iterator[Stretch]:
    """The job's run of all the logs' rows, laid end to end."""
    if not 1 <= job <= jobs:
        raise BcnetError(f"job {job}/{jobs} does not exist: jobs count from 1 to {jobs}")
    total = sum(len(log.rows) for log in logs)
    start, stop = total * (job - 1) // jobs, total * job // jobs
    for log in logs:
        rows = [max(start, 0), min(stop, len(log.rows))]
        if rows[0] < rows[1]:
            yield Stretch.of(log, rows)
        start, stop = start - len(log.rows), stop - len(log.rows)


def inputs_digest(logs: list[Log]) -> str:
    """Shares fit together only if every job saw the same logs in the same order."""
    return xxhash.xxh3_64_hexdigest("".join(map(log_digest, logs)).encode())


def finished_jobs(folder: str) -> list[str]:
    """The jobs' folders in recorded order. Refuses a set that would leave rows out."""
    found = []
    for jobs in _job_counts(folder):
        by_inputs = collections.defaultdict(list)
        for job in range(1, jobs + 1):
            path = job_folder(folder, job, jobs)
            if not has_manifest(path):
                raise BcnetError(f"{folder}: conversion job {job}/{jobs} has not finished")
            by_inputs[read_manifest(path).job_inputs].append(job)
            found.append(path)
        if len(by_inputs) > 1:
            first, second, *_ = (group[0] for group in by_inputs.values())
            raise BcnetError(
                f"{folder}: conversion jobs {first}/{jobs} and {second}/{jobs} were given "
                "different recordings. Run every job with the same ones, in the same order."
            )
    return found


def refuse_other_splits(folder: str, jobs: int | None) -> None:
    """This conversion would not replace such shards, and they would be read with its own."""
    others = [f"{count} jobs" for count in _job_counts(folder) if count != jobs]
    if jobs and has_manifest(folder):
        others.append("a conversion without --job")
    if others:
        raise BcnetError(
            f"{folder}: holds the shards of {others[0]}. "
            "Add --append to keep them beside the new ones, or choose another folder."
        )


def _job_counts(folder: str) -> list[int]:
    matches = filter(None, map(job_count_in, storage.list_folder(folder)))
    return sorted({int(match[1]) for match in matches})
