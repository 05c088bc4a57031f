"""A limit order book with price-time priority: matching, cancel, amend, depth and a downstream copy.

Each side is one set. A member is an order's id, its score the price in ticks, its value the open quantity.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from zedline import Client, End, Fill, Level, Mirror, Order, SetKind, WatchError

# The hash tag keeps both sides on one shard of a cluster.
BIDS, ASKS = "{recipe:book}:bids", "{recipe:book}:asks"


class Side(NamedTuple):
    key: str
    kind: SetKind
    opposite: str
    best_opposite: End


BUY = Side(BIDS, SetKind.INT64_FIFO_DESCENDING, ASKS, End.LOWEST)
SELL = Side(ASKS, SetKind.INT64_FIFO_ASCENDING, BIDS, End.HIGHEST)


def place(client: Client, side: Side, order: str, price: int, quantity: int) -> list[Fill]:
    """Matches a limit order and rests what is left, in one step."""
    return client.ztake_or_rest(
        side.opposite, side.key, order, side.best_opposite, price, quantity, integers=True
    ).fills


def cancel(client: Client, side: Side, order: str) -> int:
    """Returns the quantity that was still open, or 0 if the order was gone."""
    with client.transaction() as transaction:
        found = transaction.zget(side.key, order)
        transaction.zrem(side.key, order)
    [entry] = found.value
    return int(entry.value) if entry else 0


def amend(client: Client, side: Side, order: str, price: int, change: int) -> list[Fill] | None:
    """Sets an order's price and adds `change` to its open quantity. Returns None if the order was gone.

    A change stays right after a fill that the caller has not heard of, which a new total would undo.
    """
    while True:
        # If anything trades on this side from here on, the transaction does nothing.
        client.watch(side.key)
        try:
            with client.transaction() as transaction:
                [entry] = client.zget(side.key, order)
                if entry is None:
                    return None
                quantity, replaced = int(entry.value) + change, None
                if quantity <= 0:
                    transaction.zrem(side.key, order)
                elif price == entry.score and change <= 0:
                    # A new value alone keeps the order's place.
                    transaction.zinsert(side.key, {order: (price, quantity)}, side.kind)
                else:
                    # It arrives anew, behind its ties, and at a new price it may trade.
                    transaction.zrem(side.key, order)
                    replaced = transaction.ztake_or_rest(
                        side.opposite, side.key, order, side.best_opposite, price, quantity, integers=True
                    )
            return replaced.value.fills if replaced else []
        except WatchError:
            continue


def depth(client: Client, levels: int) -> tuple[list[Level], list[Level]]:
    """The best bids and asks at one moment, each as price, number of orders and quantity."""
    with client.transaction() as transaction:
        bids = transaction.zlevels(BIDS, levels, order=Order.DESCENDING)
        asks = transaction.zlevels(ASKS, levels, order=Order.ASCENDING)
    return bids.value, asks.value


def buy_one_by_one(url: str, price: int) -> int:
    """Sends immediate-or-cancel orders until nothing is offered, and returns how much they bought."""
    with Client(url) as client:
        bought = 0
        while client.ztake(ASKS, End.LOWEST, price, 1).fills:
            bought += 1
        return bought


url = sys.argv[1] if sys.argv[1:] else "sbe://127.0.0.1:7379"
with Client(url) as client:
    client.delete([BIDS, ASKS])
    for name, price in [("s3", 101), ("s2", 101), ("s1", 101), ("s4", 102)]:
        place(client, SELL, name, price, 10)
    place(client, BUY, "b1", 99, 20)

    amend(client, SELL, "s3", 101, +5)  # Goes to the back.
    amend(client, SELL, "s2", 101, -6)  # Stays ahead of s1.
    fills = place(client, BUY, "b2", 101, 16)
    print(*fills, sep="\n")
    assert fills == [Fill(b"s2", 101, 4, 0), Fill(b"s1", 101, 10, 0), Fill(b"s3", 101, 2, 13)]
    assert amend(client, SELL, "s1", 101, +5) is None

    assert amend(client, BUY, "b1", 101, 0) == [Fill(b"s3", 101, 13, 0)]
    assert depth(client, 5) == ([Level(101, 1, 7)], [Level(102, 1, 10)])
    assert [cancel(client, SELL, "s4"), cancel(client, SELL, "s4")] == [10, 0]

    # While a buyer and an amender race for one order, each lot is either sold or withdrawn, once.
    place(client, SELL, "s5", 105, 300)
    with ThreadPoolExecutor() as pool:
        buyer, withdrawn = pool.submit(buy_one_by_one, url, 105), 0
        while amend(client, SELL, "s5", 105, -1) is not None:
            withdrawn += 1
    assert buyer.result() + withdrawn == 300

    # The copy moves from one committed moment to the next, so it never shows half of a trade.
    with Mirror(url, [BIDS, ASKS]) as mirror:
        place(client, BUY, "b3", 101, 5)
        place(client, SELL, "s6", 100, 2)
        place(client, SELL, "s7", 103, 9)
        while "s7" not in mirror[ASKS]:
            assert mirror.advance(timeout=30)
        assert list(reversed(mirror[BIDS])) == [(b"b1", 101, 5), (b"b3", 101, 5)]
        assert list(mirror[ASKS]) == client.zvalues_by_rank(ASKS) == [(b"s7", 103, 9)]
    client.delete([BIDS, ASKS])
