"""Latency samples by nanosecond, with exact percentiles for each second, and retention.

A member is a sample's id, its score the Unix time in nanoseconds, and its value the measurement.
"""

import math
import random
import sys
import time

from zedline import Bucket, Client, SetKind

SERIES = "recipe:latency"
SECOND_NS = 10**9
KEEP_SECONDS = 3600
FRACTIONS = [0.5, 0.99]

Sample = tuple[bytes, int, float]


def record(client: Client, samples: list[Sample], now_ns: int) -> None:
    """Adds a batch, and drops what is too old. Sending a batch twice counts its samples once."""
    with client.transaction() as transaction:
        transaction.zinsert(SERIES, samples, SetKind.INT64)
        transaction.zrem_range_by_score(
            SERIES, -math.inf, now_ns - KEEP_SECONDS * SECOND_NS, max_exclusive=True
        )
        # A series that is no longer written goes away too.
        transaction.expire(SERIES, KEEP_SECONDS)


def by_second(client: Client, start_ns: int, end_ns: int) -> list[Bucket]:
    """Statistics of the values in each second that has any."""
    return client.zbuckets(SERIES, SECOND_NS, start_ns, end_ns, FRACTIONS, max_exclusive=True, of_values=True)


with Client(*sys.argv[1:]) as client:
    client.delete(SERIES)
    dice, start_ns = random.Random(7), (time.time_ns() // SECOND_NS - 3) * SECOND_NS
    # In each of three seconds, a burst of samples one nanosecond apart.
    times_ns = [start_ns + second * SECOND_NS + offset for second in range(3) for offset in range(1000)]
    samples = [
        (number.to_bytes(8), at_ns, dice.lognormvariate(2, 0.8)) for number, at_ns in enumerate(times_ns)
    ]
    record(client, samples, time.time_ns())
    assert client.zvalues_by_score(SERIES, start_ns + 1, start_ns + 2) == samples[1:3]

    buckets = by_second(client, start_ns, start_ns + 3 * SECOND_NS)
    assert [bucket.start for bucket in buckets] == times_ns[::1000]
    for bucket in buckets:
        median, p99 = bucket.quantiles
        print(f"{bucket.start}: {bucket.size} samples, median {median:.1f} ms, p99 {p99:.1f} ms")
        values = sorted(value for _, at_ns, value in samples if 0 <= at_ns - int(bucket.start) < SECOND_NS)
        assert (bucket.size, bucket.lowest, bucket.highest) == (1000, values[0], values[-1])
        assert (median, p99) == (values[499], values[989])
        assert math.isclose(bucket.sum, math.fsum(values))
    assert client.zvalue_stats(SERIES).highest == max(value for _, _, value in samples)

    # An hour and a nanosecond after the first sample, only that one is dropped.
    later_ns = start_ns + KEEP_SECONDS * SECOND_NS + 1
    record(client, [(b"late", later_ns, 4.2)], later_ns)
    assert client.zvalues_by_rank(SERIES) == [*samples[1:], (b"late", later_ns, 4.2)]
    client.delete(SERIES)
