"""The ask side of an order book: its best levels, a live depth feed, and a buyer who sweeps it.

A level's score is its price in ticks and its member is `PRICE:SIZE`, so a new size is a change to the feed.
"""

import sys

from zedline import Client, Entry

ASKS = "recipe:asks"
DEPTH = 3

Level = tuple[int, int]


def set_level(client: Client, price: int, size: int) -> None:
    """Replaces a level; size 0 removes it. No watcher sees the book between the two steps."""
    with client.transaction() as transaction:
        transaction.zrem_range_by_score(ASKS, price, price)
        if size > 0:
            transaction.zadd(ASKS, {f"{price}:{size}": price})


def levels(entries: list[Entry]) -> list[Level]:
    """Each level's price and size."""
    return [(int(price), int(member.split(b":")[1])) for member, price in entries]


def sweep(client: Client, limit: int, most_levels: int) -> list[Level]:
    """Takes the best levels at or below a limit price."""
    return levels(client.zpop_by_score(ASKS, 0, limit, take=most_levels))


def next_depth(feed: Client) -> list[Level]:
    """Waits for the best levels to change."""
    push = feed.next_push(timeout=30)
    assert push is not None
    print(f"depth #{push.sequence}: {levels(push.entries)}")
    return levels(push.entries)


with Client(*sys.argv[1:]) as exchange, Client(*sys.argv[1:]) as feed:
    exchange.delete(ASKS)
    for price, size in [(10_001, 5), (10_002, 20), (10_004, 7), (10_009, 50)]:
        set_level(exchange, price, size)

    feed.zwatch(ASKS, DEPTH)
    assert next_depth(feed) == [(10_001, 5), (10_002, 20), (10_004, 7)]

    set_level(exchange, 10_009, 60)  # Below the watched depth, so nothing is pushed.
    set_level(exchange, 10_002, 12)
    assert next_depth(feed) == [(10_001, 5), (10_002, 12), (10_004, 7)]

    bought = sweep(exchange, limit=10_003, most_levels=10)
    assert bought == [(10_001, 5), (10_002, 12)]
    assert next_depth(feed) == [(10_004, 7), (10_009, 60)]
    exchange.delete(ASKS)
