"""RedisCluster at its defaults. .ci/steps/cluster runs this, and it kills the primary of shard 0."""

import os
import signal
import time
import unittest

from redis import RedisCluster
from redis.cluster import LoadBalancingStrategy
from redis.exceptions import RedisClusterException, RedisError

PIDS = {int(port): int(pid) for port, pid in (node.split("=") for node in os.environ["NODES"].split())}
KEYS = [f"py{number}" for number in range(40)]


class ClusterTest(unittest.TestCase):
    def setUp(self) -> None:
        self.client = RedisCluster(host="127.0.0.1", port=min(PIDS))
        self.addCleanup(self.client.close)
        self.client.flushall()

    def test_commands_reach_both_shards(self) -> None:
        client = self.client
        self.assertEqual((len(client.get_primaries()), len(client.get_replicas())), (2, 2))
        pipeline = client.pipeline()
        for key in KEYS:
            pipeline.zadd(key, {"a": 1, "b": 2})
        self.assertEqual(pipeline.execute(), [2] * len(KEYS))
        self.assertEqual(len({client.get_node_from_key(key).name for key in KEYS}), 2)
        self.assertEqual(sorted(client.scan_iter()), sorted(key.encode() for key in KEYS))
        self.assertEqual(client.zunionstore("{py1}sum", ["py1", "py1"]), 2)
        self.assertEqual(client.zmpop(1, ["py2"], min=True)[0], b"py2")
        self.assertEqual(client.eval("return redis.call('ZCARD', KEYS[1])", 1, "py3"), 2)
        transaction = client.pipeline(transaction=True)
        transaction.zincrby("py4", 1, "a").zadd("{py4}b", {"a": 1})
        self.assertEqual(transaction.execute(), [2, 1])
        self.assertEqual(client.cluster_keyslot("py5"), client.keyslot("py5"))
        self.assertEqual(client.cluster_info()["cluster_state"], "ok")
        self.assertEqual((len(client.cluster_nodes()), len(client.cluster_shards())), (4, 2))

        replicas = LoadBalancingStrategy.ROUND_ROBIN_REPLICAS
        with RedisCluster(host="127.0.0.1", port=min(PIDS), load_balancing_strategy=replicas) as reader:
            self.assertEqual([reader.zscore(key, "b") for key in KEYS], [2] * len(KEYS))

    def test_writes_survive_a_failover(self) -> None:
        victim = self.client.get_node_from_key("bar").port
        for turn in range(10):
            if turn == 5:
                os.kill(PIDS[victim], signal.SIGKILL)
            for key in KEYS:
                self.add(key, turn)
        self.assertNotEqual(self.client.get_node_from_key("bar").port, victim)
        self.assertEqual([self.client.zcard(key) for key in KEYS], [10] * len(KEYS))

    def add(self, key: str, turn: int) -> None:
        """The client's own retries may end before a failover does, as with Redis."""
        deadline = time.monotonic() + 60
        while True:
            try:
                self.client.zadd(key, {str(turn): turn})
                return
            except (RedisError, RedisClusterException):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
