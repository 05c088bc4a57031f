"""Exact percentiles of latency samples, and the slowest requests. A sample's score is its value."""

import math
import random
import sys

from zedline import Client, End

SAMPLES, SLOWEST = "recipe:latency:12:00", "recipe:latency:slowest"
KEEP_SECONDS = 3600
KEEP_SLOWEST = 3
FRACTIONS = [0.5, 0.9, 0.99]


def record(client: Client, samples: dict[str, float]) -> None:
    """Adds a batch, by request id, to this minute's set."""
    with client.pipeline() as pipeline:
        pipeline.zadd(SAMPLES, samples)
        pipeline.expire(SAMPLES, KEEP_SECONDS)
        pipeline.zadd_capped(SLOWEST, samples, End.HIGHEST, KEEP_SLOWEST)


with Client(*sys.argv[1:]) as client:
    client.delete([SAMPLES, SLOWEST])
    dice = random.Random(7)
    latencies_ms = {f"request-{number}": dice.lognormvariate(2, 0.8) for number in range(10_000)}
    record(client, latencies_ms)

    stats = client.zstats(SAMPLES, quantiles=FRACTIONS)
    over_budget = client.zcount(SAMPLES, min=50, min_exclusive=True)
    print(f"{stats.size} samples, mean {stats.sum / stats.size:.1f} ms, {over_budget} over 50 ms")
    for fraction, value in zip(FRACTIONS, stats.quantiles, strict=True):
        print(f"p{fraction * 100:g} {value:.1f} ms")

    ordered = sorted(latencies_ms.values())
    assert stats.quantiles == [ordered[math.ceil(fraction * len(ordered)) - 1] for fraction in FRACTIONS]
    assert (stats.size, stats.lowest, stats.highest) == (len(ordered), ordered[0], ordered[-1])
    assert math.isclose(stats.sum, math.fsum(ordered))
    assert over_budget == sum(value > 50 for value in ordered)
    slowest = client.zrange_by_rank(SLOWEST, with_scores=True)
    assert [value for _, value in slowest] == ordered[-KEEP_SLOWEST:]
    client.delete([SAMPLES, SLOWEST])
