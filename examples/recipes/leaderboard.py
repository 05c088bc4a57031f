"""A leaderboard where the first to score wins a tie, with a friends' page and a rolling 24 hours."""

import sys
import time

from zedline import Client, Condition, Entry, Operation, Order, SetKind, TimeKind

BOARD, RECENT = "{recipe:board}", "{recipe:board}:recent"
DAY_MS = 24 * 3600 * 1000


def friends_of(player: str) -> str:
    return f"{BOARD}:friends:{player}"


def record(client: Client, player: str, game: int, score: int) -> None:
    """Keeps a player's best score for good, and each game for a day. Repeating a game changes nothing."""
    kind = SetKind.FIFO_DESCENDING
    with client.transaction() as transaction:
        transaction.zinsert(BOARD, {player: score}, kind, condition=Condition.IF_GREATER)
        # An entry for each game, so that when a player's best expires the next best is still there.
        transaction.zinsert(RECENT, {f"{game}:{player}": score}, kind, DAY_MS, condition=Condition.IF_ABSENT)


def around(client: Client, player: str, reach: int) -> list[tuple[int, bytes, float]]:
    """The place, name and score of a player and of `reach` neighbours on each side."""
    window = client.zaround(BOARD, player, reach, reach, order=Order.DESCENDING)
    if window is None:
        return []
    return [(place, *entry) for place, entry in enumerate(window.entries, window.first_position + 1)]


def friends_page(client: Client, player: str, skip: int, take: int) -> list[Entry]:
    """One page of a player's friends by their best scores. Here ties are in reverse order of name."""
    weights = {BOARD: 1, friends_of(player): 0}
    return client.zcombine_page(
        Operation.INTERSECTION, weights, skip, take, order=Order.DESCENDING, with_scores=True
    )


def friends_in_board_order(client: Client, player: str) -> list[bytes]:
    """All of a player's friends who have played, with first-come ties."""
    names = client.zrange_by_rank(friends_of(player))
    standings = client.zstandings(BOARD, names, order=Order.DESCENDING)
    places = {name: found.position for name, found in zip(names, standings, strict=True) if found}
    return sorted(places, key=places.__getitem__)


def best_of_day(client: Client, players: int) -> list[Entry]:
    """The leaders of the last 24 hours, each with their best game in that time."""
    games = players
    while True:
        # Each try reads from the top, since pages would shift as games arrive and expire.
        games *= 4
        entries = client.zrange_by_rank(RECENT, 0, games - 1, order=Order.DESCENDING, with_scores=True)
        best: dict[bytes, float] = {}
        for member, score in entries:
            best.setdefault(member.partition(b":")[2], score)
        if len(best) >= players or len(entries) < games:
            return list(best.items())[:players]


with Client(*sys.argv[1:]) as client:
    keys = [BOARD, RECENT, friends_of("ken")]
    client.delete(keys)
    results = [("ada", 900), ("brian", 700), ("grace", 700), ("ken", 650), ("brian", 700), ("ada", 680)]
    for game, (name, score) in enumerate(results):
        record(client, name, game, score)

    rows = around(client, "grace", 1)
    print(*rows, sep="\n")
    assert rows == [(2, b"brian", 700), (3, b"grace", 700), (4, b"ken", 650)]
    assert around(client, "nobody", 1) == []

    assert friends_in_board_order(client, "ken") == []
    client.zadd(friends_of("ken"), dict.fromkeys(["brian", "grace", "ken", "linus"], 0))
    assert friends_page(client, "ken", 0, 2) == [(b"grace", 700), (b"brian", 700)]
    assert friends_page(client, "ken", 2, 2) == [(b"ken", 650)]
    assert friends_in_board_order(client, "ken") == [b"brian", b"grace", b"ken"]

    assert best_of_day(client, 3) == [(b"ada", 900), (b"brian", 700), (b"grace", 700)]
    # Instead of waiting a day, let ada's best game expire now.
    client.zexpire(RECENT, "0:ada", 1, time_kind=TimeKind.IN_MILLISECONDS)
    time.sleep(0.01)
    assert best_of_day(client, 3) == [(b"brian", 700), (b"grace", 700), (b"ada", 680)]
    assert client.zscore(BOARD, "ada") == 900
    client.delete(keys)
