"""A delayed job queue with retries. A job's score is the Unix time in milliseconds at which it is due.

A worker leases a job instead of removing it, so the job of a worker that dies comes due again by itself.
"""

import sys
import time
from collections.abc import Callable

from zedline import Client

JOBS, ATTEMPTS, FAILED = "{recipe:jobs}", "{recipe:jobs}:attempts", "{recipe:jobs}:failed"
# Short, so that the example is quick. A slower job extends its lease with `zretry`.
LEASE_MS = 200
BACKOFF_MS = 20
MAX_ATTEMPTS = 3


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def schedule(client: Client, job: str, delay_ms: int) -> None:
    with client.transaction() as new_run:
        new_run.zadd(JOBS, {job: now_ms() + delay_ms})
        new_run.hdel(ATTEMPTS, job)


def work_once(client: Client, run: Callable[[bytes], bool]) -> None:
    """Sleeps until a job is due and runs it; `run` says whether it succeeded."""
    [(job, _, token)] = client.zlease(JOBS, LEASE_MS, block_ms=0)
    # Counting before the work also counts an attempt that kills its worker.
    attempt = client.hincrby(ATTEMPTS, job, 1)
    succeeded = attempt <= MAX_ATTEMPTS and run(job)
    if not succeeded and attempt < MAX_ATTEMPTS:
        client.zretry(JOBS, job, token, BACKOFF_MS * 2**attempt)
        return
    # If the job has been scheduled again, or another worker has it by now, its count is not ours to end.
    renewed = client.zretry(JOBS, job, token, LEASE_MS)
    if renewed is None:
        return
    with client.transaction() as finish:
        finish.zack(JOBS, job, renewed)
        finish.hdel(ATTEMPTS, job)
        if not succeeded:
            finish.zadd(FAILED, {job: now_ms()})


with Client(*sys.argv[1:]) as client:
    client.delete([JOBS, ATTEMPTS, FAILED])
    schedule(client, "orphaned", 0)
    client.zlease(JOBS, LEASE_MS, block_ms=0)  # A worker takes it and dies.
    for name, delay_ms in [("flaky", 0), ("hopeless", 0), ("delayed", 100)]:
        schedule(client, name, delay_ms)

    runs: list[bytes] = []

    def run(job: bytes) -> bool:
        runs.append(job)
        print(f"{job.decode()}, attempt {runs.count(job)}")
        return job != b"hopeless" and (job != b"flaky" or runs.count(job) == 2)

    while client.zcard(JOBS) > 0:
        work_once(client, run)

    assert sorted(runs) == [b"delayed", *[b"flaky"] * 2, *[b"hopeless"] * MAX_ATTEMPTS, b"orphaned"]
    assert client.zrange_by_rank(FAILED) == [b"hopeless"]
    assert not client.exists(ATTEMPTS)

    client.hincrby(ATTEMPTS, "nightly", MAX_ATTEMPTS)  # Its last run's final worker has died.
    schedule(client, "nightly", 0)
    work_once(client, run)
    assert runs[-1] == b"nightly"
    client.delete(FAILED)
