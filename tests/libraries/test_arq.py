"""arq, a job queue: a sorted set of due times, payloads in strings, WATCH and MULTI."""

import asyncio
import os
import unittest
from typing import Any

from arq import Retry, Worker, create_pool
from arq.connections import RedisSettings
from arq.jobs import Job, JobStatus

SETTINGS = RedisSettings(host="127.0.0.1", port=int(os.environ["PORT"]))


class JobQueue(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self) -> None:
        self.pool = await create_pool(SETTINGS)
        self.addAsyncCleanup(self.pool.aclose)
        await self.pool.flushall()
        self.runs: list[int] = []

    async def enqueue(self, number: int, **options: Any) -> Job:
        job = await self.pool.enqueue_job("square", number, **options)
        assert job is not None
        return job

    async def work(self) -> None:
        """Runs a worker until the queue is empty."""

        async def square(ctx: dict[Any, Any], /, *args: Any, **_: Any) -> int:
            number: int = args[0]
            self.runs.append(number)
            if number < 0 and ctx["job_try"] < 3:
                raise Retry(defer=0.01)
            return number * number

        function: Any = square
        function.__qualname__ = "square"
        worker = Worker(
            [function],
            redis_settings=SETTINGS,
            burst=True,
            poll_delay=0.01,
            handle_signals=False,
        )
        await worker.main()
        await worker.pool.aclose()

    async def test_competing_workers_run_each_job_once(self) -> None:
        jobs = [await self.enqueue(number) for number in range(40)]
        await asyncio.gather(self.work(), self.work(), self.work())
        self.assertEqual(sorted(self.runs), list(range(40)))
        self.assertEqual(
            [await job.result() for job in jobs], [n * n for n in range(40)]
        )

    async def test_a_job_is_retried(self) -> None:
        job = await self.enqueue(-4)
        await self.work()
        self.assertEqual((await job.result(), self.runs), (16, [-4, -4, -4]))

    async def test_a_deferred_job_waits_and_keeps_its_id(self) -> None:
        job = await self.enqueue(1, _job_id="only", _defer_by=3600)
        self.assertIsNone(await self.pool.enqueue_job("square", 2, _job_id="only"))
        self.assertEqual(await job.status(), JobStatus.deferred)
        self.assertEqual(
            [queued.args for queued in await self.pool.queued_jobs()], [(1,)]
        )
