"""The generated Python client against a server."""

import math
import socket
import ssl
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zedline
from zedline import Client, End, Operation, Order, SetAnswer, SetCondition, Topic, requests

from server import make_certificate, serve


class Base(unittest.TestCase):
    def folder(self) -> Path:
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def connect(self, url: str, **options: object) -> Client:
        return self.enterContext(Client(url, **{"timeout": 60, **options}))


class Requests(Base):
    @classmethod
    def setUpClass(cls) -> None:
        cls.url = f"sbe://{cls.enterClassContext(serve())}"

    def setUp(self) -> None:
        self.client = self.connect(self.url)
        self.client.flush()
        self.client.zadd("z", {"a": 1, "b": 2, "é": math.inf})

    def kill_connections(self) -> None:
        self.connect(self.url).operate(Topic.CLIENT, ["KILL", "TYPE", "normal"])
        self.connect(self.url).operate(Topic.CLIENT, ["KILL", "TYPE", "pubsub"])
        time.sleep(0.05)

    def test_results_are_natural_values(self) -> None:
        client = self.client
        self.assertEqual(client.zrange_by_rank("z"), [b"a", b"b", "é".encode()])
        self.assertEqual(
            client.zrange_by_score(b"z", 1, 2, min_exclusive=True, with_scores=True), [(b"b", 2)]
        )
        self.assertEqual(client.zmscore("z", ["é", "none"]), [math.inf, None])
        self.assertEqual(client.zrank("z", "a", order=Order.DESCENDING, with_score=True), zedline.Rank(2, 1))
        self.assertEqual(client.zmpop(["none", "z"], end=End.LOWEST), zedline.Popped([(b"a", 1)], b"z"))
        self.assertEqual(client.zstats("none", quantiles=[0.5]), zedline.Stats(0, 0, None, None, [None]))
        self.assertIsNone(client.zscore("z", "none"))
        self.assertIs(client.set("s", b"\0\xff"), True)
        self.assertIsNone(client.set("s", "x", condition=SetCondition.IF_ABSENT))
        self.assertEqual(client.set("s", "", answer=SetAnswer.PREVIOUS), b"\0\xff")
        self.assertEqual(client.mget(["s", "none"]), [b"", None])
        self.assertEqual((client.hset("h", {"f": "v"}), client.hgetall("h")), (1, {b"f": b"v"}))
        self.assertEqual(client.key_type("h"), "hash")

    def test_scripts_and_operating_commands_return_trees(self) -> None:
        self.assertEqual(
            self.client.eval("return {1, {KEYS[1], ARGV[1]}}", "key", ["x"]), [1, [b"key", b"x"]]
        )
        self.assertEqual(len(self.client.operate(Topic.TIME)), 2)

    def test_lists_take_one_item_pairs_or_generators(self) -> None:
        client = self.client
        self.assertEqual(client.zadd("other", ((name, 10) for name in ["a", "ab"])), 2)
        self.assertEqual(
            client.zcombine(Operation.INTERSECTION, ["z", "other"], with_scores=True), [(b"a", 11)]
        )
        weighted = client.zcombine(Operation.INTERSECTION, {"z": 5, "other": 1}, with_scores=True)
        self.assertEqual(weighted, [(b"a", 15)])
        self.assertEqual(client.zrem("other", "ab"), 1)
        self.assertEqual(client.zrange_by_rank("other"), [b"a"])

    def test_an_integer_is_never_rounded(self) -> None:
        client = self.client
        calls: list[Callable[[float], object]] = [
            lambda number: client.zadd("large", {"a": number}),
            lambda number: client.zcombine(Operation.UNION, {"z": number}),
            lambda number: client.pipeline().zadd("large", [("a", number)]),
        ]
        for call in calls:
            for inexact in (2**53 + 1, -(2**53) - 1, 1_800_000_000_123_456_789, 10**400):
                self.assertRaisesRegex(ValueError, f"cannot hold {inexact} exactly.*zinsert", call, inexact)
        self.assertEqual(client.exists("large"), 0)
        for exact in (2**53 - 1, 2**53, -(2**53) - 2, 2**70, float(2**53 + 1), -math.inf):
            client.zadd("large", {"a": exact})
            self.assertEqual(client.zscore("large", "a"), exact)

    def test_a_lone_pair_is_not_split_into_characters(self) -> None:
        self.assertRaisesRegex(TypeError, "pairs", self.client.hset, "h", ("id", "42"))
        self.assertEqual(self.client.hset("h", [("id", "42")]), 1)

    def test_a_transaction_that_is_given_up_leaves_no_key_watched(self) -> None:
        self.client.watch("z")
        with self.client.transaction():
            pass
        self.client.zrem("z", "a")
        with self.client.transaction() as transaction:
            count = transaction.zcard("z")
        self.assertEqual(count.value, 2)

    def test_a_retry_that_is_given_up_leaves_no_key_watched(self) -> None:
        with self.client.transaction() as transaction:
            transaction.execute()
            self.client.watch("z")
            self.assertRaises(zedline.Error, self.client.discard)
        self.client.zrem("z", "a")
        self.assertEqual(self.client.transaction().execute(), [])

    def test_a_thread_that_ended_while_watching_shuts_nobody_out(self) -> None:
        with ThreadPoolExecutor(1) as other:
            other.submit(self.client.watch, "z").result()
        self.assertEqual(self.client.transaction().execute(), [])

    def test_no_other_thread_can_use_up_a_watch(self) -> None:
        other = self.enterContext(ThreadPoolExecutor(1))
        with self.client.pipeline() as pipeline:
            pipeline.watch("z")
        for call in (self.client.transaction().execute, self.client.unwatch, lambda: self.client.watch("y")):
            self.assertRaisesRegex(zedline.Error, "another thread", other.submit(call).result)
        self.assertEqual(other.submit(self.client.zrem, "z", "a").result(), 1)
        self.assertRaises(zedline.WatchError, self.client.transaction().execute)
        self.assertEqual(other.submit(self.client.transaction().execute).result(), [])

    def test_an_expected_value_is_never_ignored(self) -> None:
        self.client.set("lock", "theirs")
        self.assertRaises(zedline.InvalidError, self.client.set, "lock", "mine", expected="mine")
        self.assertEqual(self.client.get("lock"), b"theirs")

    def test_expiries_are_in_seconds_by_default(self) -> None:
        self.client.expire("z", 5000)
        self.assertGreater(self.client.ttl("z", time_kind=zedline.TimeKind.IN_MILLISECONDS), 4_000_000)

    def test_errors_are_typed_and_leave_the_connection_usable(self) -> None:
        self.assertRaises(zedline.WrongTypeError, self.client.get, "z")
        self.assertRaises(zedline.InvalidError, self.client.zadd, "z", {"a": math.nan})
        self.assertRaises(zedline.LimitError, self.client.zcard, "k" * 70_000)
        self.assertRaisesRegex(TypeError, "str or bytes", self.client.zscore, "z", 7)
        self.assertRaises(TypeError, self.client.zrem_range_by_score, "z")
        self.assertEqual(self.client.zcard("z"), 3)

    def test_a_pipeline_runs_past_an_error(self) -> None:
        pipeline = self.client.pipeline()
        wrong, count = pipeline.get("z"), pipeline.zcard("z")
        self.assertRaises(zedline.Error, lambda: count.value)
        self.assertRaises(zedline.WrongTypeError, pipeline.execute)
        self.assertRaises(zedline.WrongTypeError, lambda: wrong.value)
        self.assertEqual(count.value, 3)
        pipeline.get("z")
        self.assertIsInstance(pipeline.execute(raise_on_error=False)[0], zedline.WrongTypeError)
        self.assertEqual(pipeline.execute(), [])

    def test_an_exception_in_the_block_sends_nothing(self) -> None:
        with self.assertRaises(KeyError), self.client.transaction() as transaction:
            transaction.delete("z")
            raise KeyError
        self.assertEqual(self.client.exists("z"), 1)

    def test_transactions_run_whole_or_not_at_all(self) -> None:
        self.client.watch("z")
        with self.client.transaction() as transaction:
            score, top = transaction.zincrby("z", "a", 2), transaction.zrange_by_rank("z", 0, 0)
        self.assertEqual((score.value, top.value), (3, [b"b"]))

        self.client.watch("z")
        self.connect(self.url).zrem("z", "b")
        with self.assertRaises(zedline.WatchError), self.client.transaction() as transaction:
            transaction.delete("z")
        with self.assertRaises(zedline.LimitError), self.client.transaction() as transaction:
            transaction.delete("z")
            transaction.get("k" * 70_000)
        self.assertRaises(zedline.Error, self.client.transaction().discard)
        self.assertEqual(self.client.zcard("z"), 2)

    def test_pushes_wait_among_replies_and_only_the_latest_is_kept(self) -> None:
        client = self.client
        client.zwatch("z", 1)
        self.assertEqual(next(client.pushes()), zedline.WatchPush(1, [(b"a", 1)], b"z"))
        self.assertIsNone(client.next_push(timeout=0))
        self.assertIsNone(client.next_push(timeout=0.01))
        for score in range(-1, -20, -1):
            self.assertEqual(client.zincrby("z", "low", -1), score)
        earlier = list(iter(lambda: client.next_push(timeout=60).entries, [(b"low", -19)]))
        self.assertLess(len(earlier), 5)
        self.assertIsNone(client.next_push(timeout=0.01))

    def test_a_lease_is_acknowledged_only_with_its_current_token(self) -> None:
        [lease] = self.client.zlease("z", 60_000, block_ms=0)
        self.assertEqual(lease, (b"a", 1, lease.token))
        renewed = self.client.zretry("z", lease.member, lease.token, 60_000)
        self.assertIsNone(self.client.zretry("z", lease.member, lease.token, 0))
        self.assertEqual([self.client.zack("z", "a", token) for token in (lease.token, renewed)], [0, 1])

    def test_the_digest_follows_the_data(self) -> None:
        self.assertNotEqual(self.client.digest().digest, b"0" * 32)
        self.client.flush()
        self.assertEqual(self.client.digest(), (0, b"0" * 32))

    def test_a_transaction_by_hand_never_goes_on_over_another_connection(self) -> None:
        client = self.client
        client.multi()
        self.assertEqual((client.zcard("z"), client.exec()), ("QUEUED", [3]))
        client.multi()
        self.kill_connections()
        self.assertRaises(ConnectionError, client.delete, "z")
        self.assertRaises(ConnectionError, client.exec)
        self.assertEqual(client.zcard("z"), 3)

    def test_keys_that_were_watched_on_a_lost_connection_stay_lost(self) -> None:
        self.client.watch("z")
        self.kill_connections()
        self.client.watch("y")
        self.assertRaises(zedline.WatchError, self.client.transaction().execute)
        self.assertEqual(self.client.transaction().execute(), [])

    def test_a_later_connection_has_the_name_of_the_last_hello(self) -> None:
        self.client.hello(client_name="renamed")
        self.kill_connections()
        self.assertEqual(self.client.operate(Topic.CLIENT, "GETNAME"), b"renamed")

    def test_a_closed_client_stays_closed_and_wakes_its_reader(self) -> None:
        self.client.subscribe("news")
        reading = self.enterContext(ThreadPoolExecutor(1)).submit(self.client.next_message)
        closing = threading.Timer(0.05, self.client.close)
        closing.start()
        self.assertRaisesRegex(ConnectionError, "closed", reading.result, 60)
        closing.join()
        self.assertRaisesRegex(ConnectionError, "closed", self.client.ping)

    def test_what_was_ended_is_not_renewed(self) -> None:
        client = self.client
        client.subscribe(["old", "new"])
        self.assertEqual(client.unsubscribe("old"), 1)
        client.zwatch("z", 1)
        client.zunwatch("z")
        self.kill_connections()
        self.assertRaises(zedline.MessagesLostError, client.next_message, 60)
        self.assertEqual([client.publish(channel, "") for channel in ("old", "new")], [0, 1])
        self.assertIsNone(client.next_push(0.01))

    def test_threads_may_share_a_client(self) -> None:
        def count(name: str) -> None:
            results[name] = [self.client.zincrby("z", name, 1) for _ in range(200)]

        results: dict[str, list[float]] = {}
        threads = [threading.Thread(target=count, args=(name,)) for name in "wxy"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(results, {name: list(range(1, 201)) for name in "wxy"})


class Transports(Base):
    def check_large_pipeline(self, client: Client) -> None:
        pipeline, payload = client.pipeline(), bytes(range(256)) * 64
        for _ in range(2000):
            pipeline.echo(payload)
        self.assertEqual(pipeline.execute(), [payload] * 2000)

    def test_a_pipeline_completes_against_a_peer_that_reads_only_when_it_has_written(self) -> None:
        def echo_in_turn(peer: socket.socket) -> None:
            with peer, peer.makefile("rb") as incoming:
                while length := incoming.read(4):
                    frame = length + incoming.read(int.from_bytes(length) - 4)
                    peer.sendall(frame[:8] + zedline.replies.BYTES_REPLY.to_bytes(2, "little") + frame[10:])

        ours, theirs = socket.socketpair()
        threading.Thread(target=echo_in_turn, args=(theirs,)).start()
        connection = zedline.connection.BlockingConnection(ours, None)
        self.addCleanup(connection.close)
        payloads = [b"x" * 10_000] * 1000
        exchange = connection.exchange(list(map(requests.echo, payloads)), 60)
        self.assertEqual(zedline.connection.run(exchange), payloads)

    def test_tcp_with_a_password(self) -> None:
        password = self.folder() / "password"
        password.write_text("secret\n")
        url = f"sbe://{self.enterContext(serve('--password-file', str(password)))}"
        self.assertRaises(zedline.WrongPasswordError, Client, url)
        self.assertRaisesRegex(zedline.ProtocolError, "16 KiB", Client, url, password="x" * 20_000)
        self.check_large_pipeline(self.connect(url, password="secret"))

    def test_unix_socket(self) -> None:
        path = self.folder() / "socket"
        self.connect(f"sbe://{self.enterContext(serve('--socket', str(path)))}")
        self.check_large_pipeline(self.connect(f"unix:{path}"))
        # The settings are for the nodes that a redirect would name.
        self.assertTrue(self.connect(f"unix:{path}", tls=ssl.create_default_context()).ping())

    def test_tls_verifies_the_server(self) -> None:
        certificate, key = make_certificate(self.folder())
        url = f"sbes://{self.enterContext(serve('--tls-cert', certificate, '--tls-key', key))}"
        self.assertRaises(ssl.SSLCertVerificationError, Client, url)
        client = self.connect(url, tls=ssl.create_default_context(cafile=certificate))
        self.assertIsNone(client.next_push(timeout=0))
        self.check_large_pipeline(client)

    def test_bad_urls_are_refused_before_connecting(self) -> None:
        for url in ["redis://127.0.0.1", "ring:socket", "127.0.0.1:1", "sbe://", "sbe://:secret@127.0.0.1:1"]:
            with self.subTest(url), self.assertRaises(ValueError) as caught:
                Client(url)
            self.assertNotIn("secret", str(caught.exception))
        self.assertRaises(ValueError, Client, "sbe://127.0.0.1:1", tls=ssl.create_default_context())
        self.assertRaises(ValueError, Client, ["sbes://127.0.0.1:1", "sbe://127.0.0.1:2"])

    def test_a_transaction_whose_multi_is_refused_changes_nothing(self) -> None:
        users = self.folder() / "users"
        users.write_text("user default on nopass ~* +@all -multi\n")
        client = self.connect(f"sbe://{self.enterContext(serve('--users', str(users)))}")
        transaction = client.transaction()
        transaction.incrby("n", 1)
        self.assertRaises(zedline.NoPermissionError, transaction.execute)
        self.assertIsNone(client.get("n"))

    def test_a_server_that_goes_away_is_noticed(self) -> None:
        with serve() as address:
            client = self.connect(f"sbe://{address}")
        self.assertRaises(ConnectionError, client.ping)
