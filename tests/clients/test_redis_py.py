"""redis-py at its defaults, against the server on $PORT."""

import os
import unittest

import redis
from redis._parsers import CommandsParser


class RedisPy(unittest.TestCase):
    def setUp(self) -> None:
        self.client = redis.Redis(host="127.0.0.1", port=int(os.environ["PORT"]), decode_responses=True)
        self.addCleanup(self.client.close)
        self.client.flushall()
        self.client.zadd("board", {"ann": 1.5, "bob": 2, "cy": 3})

    def test_sorted_sets(self) -> None:
        entries = self.client.zrange("board", 0, 1, desc=True, withscores=True)
        self.assertEqual([tuple(entry) for entry in entries], [("cy", 3), ("bob", 2)])
        self.assertEqual(self.client.zmscore("board", ["ann", "nobody"]), [1.5, None])
        self.assertEqual(dict(self.client.zscan_iter("board")), {"ann": 1.5, "bob": 2, "cy": 3})
        self.assertEqual(tuple(self.client.bzpopmin("board", 1)), ("board", "ann", 1.5))
        self.assertIsNone(self.client.bzpopmin("nothing", 0.01))

    def test_transactions_and_scripts(self) -> None:
        self.assertEqual(
            self.client.pipeline().zincrby("board", 9, "ann").zcard("board").execute(), [10.5, 3]
        )
        with self.client.pipeline() as pipeline, self.assertRaises(redis.WatchError):
            pipeline.watch("board")
            self.client.zrem("board", "ann")
            pipeline.multi()
            pipeline.zcard("board").execute()
        self.assertEqual(self.client.register_script("return redis.call('ZCARD', KEYS[1])")(["board"]), 2)

    def test_operating(self) -> None:
        info = self.client.info("all")
        self.assertEqual((info["role"], info["db0"]["keys"]), ("master", 1))
        self.assertGreater(info["cmdstat_zadd"]["calls"], 0)
        me = self.client.client_info()
        self.assertEqual((me["id"], me["lib-name"]), (self.client.client_id(), "redis-py"))
        self.assertIn(str(me["id"]), [client["id"] for client in self.client.client_list()])
        self.assertEqual(self.client.object("encoding", "board"), "listpack")
        self.assertGreater(self.client.memory_usage("board"), 64)
        self.assertGreater(self.client.time()[0], 1_700_000_000)

    def test_slow_log(self) -> None:
        self.client.config_set("slowlog-log-slower-than", 0)
        self.addCleanup(self.client.config_set, "slowlog-log-slower-than", 10_000)
        self.assertEqual(self.client.config_get("slowlog-log*"), {"slowlog-log-slower-than": "0"})
        self.client.zcard("board")
        self.assertEqual(self.client.slowlog_get(1)[0]["command"], b"ZCARD board")

    def test_the_cluster_client_finds_keys(self) -> None:
        parser = CommandsParser(self.client)
        for line, keys in [
            ("ZADD a 1 m", "a"),
            ("BZPOPMIN a b 0", "ab"),
            ("ZUNIONSTORE a 2 b c", "abc"),
            ("BZMPOP 0 2 a b MIN", "ab"),
            ("MEMORY USAGE a", "a"),
        ]:
            self.assertEqual(parser.get_keys(self.client, *line.split()), list(keys), line)
