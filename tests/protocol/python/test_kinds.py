"""Kinds of set, values and exact integers in the generated Python client."""

import unittest

from zedline import Bucket, Client, End, Fill, InvalidError, Level, Order, SetKind

from server import serve

NOW_NS = 1_800_000_000_123_456_789


class Kinds(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.client = cls.enterClassContext(Client(f"sbe://{cls.enterClassContext(serve())}", timeout=60))

    def setUp(self) -> None:
        self.client.flush()

    def assert_exactly(self, actual: object, expected: object) -> None:
        """Tells 7 from 7.0."""
        self.assertEqual(repr(actual), repr(expected))

    def test_an_int64_set_takes_and_gives_ints(self) -> None:
        client = self.client
        for score in (-(2**63), -(2**63) + 1, 0, 7, 2**53, NOW_NS, 2**63 - 1):
            client.zinsert("t", {"a": score}, SetKind.INT64)
            self.assert_exactly(client.zscore("t", "a"), score)
            self.assert_exactly(client.zmscore("t", ["x", "a"]), [None, score])
            self.assert_exactly(client.zrange_by_score("t", score, score, with_scores=True), [(b"a", score)])
            self.assert_exactly(client.zstats("t", quantiles=[0.5])[2:], (score, score, [score]))
            self.assertEqual(client.zcount("t", min=score, min_exclusive=True), 0)
        self.assertRaises(InvalidError, client.zincrby, "t", "a", 1)
        self.assert_exactly(client.zincrby("t", "a", -NOW_NS), 2**63 - 1 - NOW_NS)
        self.assertRaises(InvalidError, client.zinsert, "t", {"b": 0.5}, SetKind.INT64)
        self.assertRaises(ValueError, client.zinsert, "t", {"b": 2**63 + 1}, SetKind.INT64)

    def test_an_ordinary_set_gives_floats(self) -> None:
        self.client.zinsert("z", {"a": 7, "b": -(2**63)}, SetKind.ORDINARY)
        self.assert_exactly(self.client.zmscore("z", ["a", "b"]), [7.0, -(2.0**63)])

    def test_entries_come_in_any_form(self) -> None:
        for entries in ({"a": (1, 5), "b": 2}, [("a", 1, 5), ("b", 2)], [("a", (1, 5)), ("b", 2, None)]):
            self.client.flush()
            self.assertEqual(self.client.zinsert("z", entries, None), 2)
            self.assertEqual(self.client.zget("z", ["a", "b", "c"]), [(1, 5), (2, 0), None])

    def test_a_book(self) -> None:
        client = self.client
        orders = [("y", NOW_NS, 5), ("x", NOW_NS, 3), ("w", NOW_NS + 11, 1)]
        client.zinsert("asks", orders, SetKind.INT64_FIFO_ASCENDING)
        self.assertEqual(client.zlevels("asks", 1, order=Order.ASCENDING), [Level(NOW_NS, 2, 8)])
        self.assertEqual(
            client.zbuckets("asks", 10, quantiles=[0, 1], of_values=True),
            [Bucket(NOW_NS - 9, 2, 8, 3, 5, [3, 5]), Bucket(NOW_NS + 11, 1, 1, 1, 1, [1, 1])],
        )
        fills = client.ztake_or_rest("asks", "bids", "mine", End.LOWEST, NOW_NS, 9, integers=True)
        self.assertEqual(fills, (1, [Fill(b"y", NOW_NS, 5, 0), Fill(b"x", NOW_NS, 3, 0)]))
        self.assertEqual(client.zvalues_by_rank("bids"), [(b"mine", NOW_NS, 1)])
        self.assertEqual(client.zmove("asks", "done"), [(b"w", NOW_NS + 11)])
        self.assertEqual(client.zexpire("done", ["w", "v"], 60), [1, -2])
