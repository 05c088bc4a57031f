"""pyrate-limiter: a sliding window in Lua, through SCRIPT LOAD and EVALSHA."""

import os
import unittest

from pyrate_limiter import Rate, RateItem, RedisBucket
from redis import Redis


class SlidingWindow(unittest.TestCase):
    def setUp(self) -> None:
        redis = Redis(host="127.0.0.1", port=int(os.environ["PORT"]))
        self.addCleanup(redis.close)
        redis.flushall()
        self.bucket = RedisBucket.init([Rate(3000, 1000)], redis, "bucket")

    def put(self, at_ms: int, weight: int) -> object:
        return self.bucket.put(RateItem("user", 1_800_000_000_000 + at_ms, weight))

    def test_the_window_fills_and_slides(self) -> None:
        self.assertTrue(self.put(0, 2500))
        self.assertTrue(self.put(500, 500))
        self.assertFalse(self.put(900, 1))
        self.assertTrue(self.put(1001, 2500))
        self.assertFalse(self.put(1002, 1))

    def test_old_entries_leak(self) -> None:
        self.put(0, 5)
        self.put(800, 2)
        self.assertEqual(self.bucket.leak(1_800_000_001_500), 5)
        self.assertEqual(self.bucket.count(), 2)
