"""A leaderboard with shared ranks for ties, and the players around one of them."""

import sys

from zedline import Client, Condition, Order

BOARD = "recipe:leaderboard"


def record(client: Client, player: str, score: float) -> None:
    """Keeps each player's best score."""
    client.zadd(BOARD, {player: score}, condition=Condition.IF_GREATER)


def around(client: Client, player: str, reach: int) -> list[tuple[int, str, float]]:
    """The place, name and score of a player and of `reach` neighbours on each side. Ties share a place."""
    window = client.zaround(BOARD, player, reach, reach, order=Order.DESCENDING)
    if window is None:
        return []
    names = [name for name, _ in window.entries]
    standings = client.zstandings(BOARD, names, order=Order.DESCENDING)
    return [
        (standing.shared_rank + 1, name.decode(), standing.score)
        for name, standing in zip(names, standings, strict=True)
        if standing is not None  # Removed between the two requests.
    ]


with Client(*sys.argv[1:]) as client:
    client.delete(BOARD)
    for name, score in [
        ("ada", 900),
        ("brian", 700),
        ("grace", 700),
        ("ken", 650),
        ("linus", 400),
        ("ada", 10),
    ]:
        record(client, name, score)

    rows = around(client, "brian", 1)
    for row in rows:
        print(*row)
    assert rows == [(2, "grace", 700), (2, "brian", 700), (4, "ken", 650)]
    assert around(client, "ada", 1) == [(1, "ada", 900), (2, "grace", 700)]
    assert around(client, "nobody", 1) == []
    client.delete(BOARD)
