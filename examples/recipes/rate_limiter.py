"""A sliding-window limiter: at most LIMIT requests from a user in any WINDOW_SECONDS, in one round trip."""

import sys
import time
import uuid

from zedline import Client

LIMIT = 3
WINDOW_SECONDS = 60


def key_of(user: str) -> str:
    return f"recipe:limiter:{user}"


def allow(client: Client, user: str, now: float) -> bool:
    """Counts a request if there is room. Each needs a member of its own, or two would count as one."""
    return client.zwindow(key_of(user), uuid.uuid4().bytes, now, WINDOW_SECONDS, LIMIT) == 1


def retry_after(client: Client, user: str, now: float) -> float:
    """How many seconds a refused user must wait: until the oldest request leaves the window."""
    oldest = client.zrange_by_rank(key_of(user), 0, 0, with_scores=True)
    return max(oldest[0][1] + WINDOW_SECONDS - now, 0) if oldest else 0


with Client(*sys.argv[1:]) as client:
    keys = [key_of("ada"), key_of("ken")]
    client.delete(keys)
    start = int(time.time())

    verdicts = [allow(client, "ada", start + second) for second in (0, 10, 20, 30)]
    print(f"{verdicts}, retry after {retry_after(client, 'ada', start + 30)} s")
    assert verdicts == [True, True, True, False]
    assert retry_after(client, "ada", start + 30) == 30
    assert allow(client, "ken", start + 30)

    # The first request has left the window, which makes room for exactly one.
    assert [allow(client, "ada", start + second) for second in (60, 61)] == [True, False]
    # An idle user's key goes away by itself.
    assert 0 < client.ttl(key_of("ada")) <= WINDOW_SECONDS
    client.delete(keys)
