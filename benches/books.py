#!/usr/bin/env python3
"""An order book against the same book in Lua on Redis, and what the kinds of set cost.

Run `cargo build --release`, then this, with ZEDLINE_PEERS set as .ci/run sets it. Name some of
the parts to run only those. Neither server writes to disk.
"""

import hashlib
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from compare import ROOT
from scripts import connect, encode, pipeline
from servers import ZEDLINE, redis_resp, running, zedline_resp, zedline_sbe

ORDERS = 1_000_000
REQUESTS = 100_000
ROUNDS = 3
MIDDLE = 100_000
LEVELS = 1000
# For each stream: how many levels its orders join, and among how many of the latest it cancels.
STREAMS = {"anywhere": (LEVELS, ORDERS), "near the top": (10, 1000)}

# A side is a sorted set and a hash. Bids are scored by their negated price, so that both sides
# are read upward, and a member starts with its number of arrival, which breaks ties. The hash
# maps an order's id to that number and its quantity.
LUA_ORDER = """
local sign, price, left, id = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
if redis.call('HEXISTS', KEYS[4], id) == 1 then return redis.error_reply('the order exists') end
local fills = {}
while left > 0 do
  local best = redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')
  if not best[1] or tonumber(best[2]) > sign * price then break end
  local maker = best[1]:sub(13)
  local resting = tonumber(redis.call('HGET', KEYS[2], maker):sub(13))
  local taken = math.min(resting, left)
  if taken == resting then
    redis.call('ZREM', KEYS[1], best[1])
    redis.call('HDEL', KEYS[2], maker)
  else
    redis.call('HSET', KEYS[2], maker, best[1]:sub(1, 12) .. resting - taken)
  end
  left = left - taken
  fills[#fills + 1] = {maker, sign > 0 and best[2] or best[2]:sub(2), taken, resting - taken}
end
if left > 0 then
  local arrival = string.format('%012d', redis.call('INCR', KEYS[5]))
  redis.call('ZADD', KEYS[3], -sign * price, arrival .. id)
  redis.call('HSET', KEYS[4], id, arrival .. left)
end
return {left, fills}"""
LUA_CANCEL = """
local order = redis.call('HGET', KEYS[2], ARGV[1])
if not order then return 0 end
redis.call('ZREM', KEYS[1], order:sub(1, 12) .. ARGV[1])
return redis.call('HDEL', KEYS[2], ARGV[1])"""
ORDER_SHA, CANCEL_SHA = (hashlib.sha1(it.encode()).hexdigest() for it in (LUA_ORDER, LUA_CANCEL))


@dataclass(slots=True)
class Order:
    name: str
    is_buy: bool
    price: int
    quantity: int

    def sides(self) -> tuple[str, str]:
        """The side of the book that it takes from, and the side that it rests on."""
        return ("asks", "bids") if self.is_buy else ("bids", "asks")

    def place(self) -> tuple[bytes, bytes]:
        """The request for Zedline, and that for Redis."""
        (other, own), terms = self.sides(), (self.price, self.quantity)
        end, sign = ("MIN", 1) if self.is_buy else ("MAX", -1)
        keys = (other, f"{other}:orders", own, f"{own}:orders", "arrivals")
        return (
            encode("ZL.TAKE", other, end, *terms, "REST", own, self.name, "INT64"),
            encode("EVALSHA", ORDER_SHA, len(keys), *keys, sign, *terms, self.name),
        )

    def cancel(self) -> tuple[bytes, bytes]:
        own = self.sides()[1]
        return (
            encode("ZREM", own, self.name),
            encode("EVALSHA", CANCEL_SHA, 2, own, f"{own}:orders", self.name),
        )


def new_order(rng: random.Random, levels: int, crosses: bool) -> Order:
    """A resting order joins one of its side's `levels`. A crossing one reaches five of the other's."""
    is_buy, ticks = rng.random() < 0.5, -5 if crosses else 1 + int(rng.random() * levels)
    price = MIDDLE - ticks if is_buy else MIDDLE + ticks
    return Order(f"{rng.getrandbits(64):016x}", is_buy, price, 1 + int(rng.random() * 200))


def loading(orders: list[Order]) -> Iterator[tuple[bytes, bytes]]:
    """What fills each server's book, faster than placing the orders would."""
    for first in range(0, len(orders), 1000):
        for is_buy, key, fifo, sign in ((False, "asks", "ASC", 1), (True, "bids", "DESC", -1)):
            ours: list[object] = ["ZL.ADD", key, "INT64", "FIFO", fifo, "WITHVALUES"]
            queue: list[object] = ["ZADD", key]
            details: list[object] = ["HSET", f"{key}:orders"]
            for arrival, order in enumerate(orders[first : first + 1000], first):
                if order.is_buy == is_buy:
                    ours += (order.price, order.name, order.quantity)
                    queue += (sign * order.price, f"{arrival:012}{order.name}")
                    details += (order.name, f"{arrival:012}{order.quantity}")
            yield encode(*ours), encode(*queue) + encode(*details)
    scripts = b"".join(encode("SCRIPT", "LOAD", script) for script in (LUA_ORDER, LUA_CANCEL))
    yield b"", scripts + encode("SET", "arrivals", len(orders))


def stream(rng: random.Random, orders: list[Order], name: str) -> Iterator[tuple[bytes, bytes]]:
    """Half rest, a tenth cross the spread, and the others cancel an order."""
    levels, latest = STREAMS[name]
    while True:
        draw = rng.random()
        if draw < 0.4:
            chosen = -1 - rng.randrange(min(latest, len(orders)))
            orders[chosen], orders[-1] = orders[-1], orders[chosen]
            yield orders.pop().cancel()
        else:
            orders.append(new_order(rng, levels, crosses=draw < 0.5))
            yield orders[-1].place()


def book() -> None:
    """Both servers get RESP, encoded beforehand, in one pipeline. Their replies must be equal."""
    rng = random.Random(1)
    orders = [new_order(rng, LEVELS, crosses=False) for _ in range(ORDERS)]
    with running(zedline_resp) as ours, running(redis_resp) as theirs:
        links = [connect(ours), connect(theirs)]

        def run(requests: Iterator[tuple[bytes, bytes]]) -> list[tuple[float, bytes]]:
            encoded = [b"".join(side) for side in zip(*requests, strict=True)]
            return [pipeline(link, side) for link, side in zip(links, encoded, strict=True)]

        run(loading(orders))
        print(f"A book of {ORDERS:,} orders, and {ROUNDS * REQUESTS:,} requests in each stream")
        for name in STREAMS:
            rounds = [run(islice(stream(rng, orders, name), REQUESTS)) for _ in range(ROUNDS)]
            if any(native[1] != lua[1] for native, lua in rounds):
                sys.exit("the two books gave different fills")
            fills = sum(native[1].count(b"*4\r\n") for native, _ in rounds)
            rate, lua_rate = (REQUESTS / statistics.median(it[side][0] for it in rounds) for side in (0, 1))
            print(f"  {name:<13} Zedline {rate:>9,.0f}/s, Lua on Redis {lua_rate:>7,.0f}/s,", end="")
            print(f" {rate / lua_rate:.1f}x, {fills:,} equal fills")


def bench(url: str, flags: str, figure: str) -> dict[str, float]:
    """One figure of `zedline bench` for each workload."""
    command = [str(ZEDLINE), "bench", "--json", "--connect", url, *flags.split()]
    reports = map(json.loads, subprocess.check_output(command, text=True).splitlines())
    return {report["workload"]: report[figure] for report in reports}


def ring() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        with running(lambda port: [*zedline_sbe(port), "--socket", path]):
            flags = f"--depth 1 --seconds 0.5 --members {ORDERS // 2}"
            flags += " --workload zadd-new,zl.take-rest,zl.take"
            runs = [bench(f"ring:{path}", flags, "p50_ns") for _ in range(ROUNDS)]
    times = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print("Median round trip over the ring")
    for name, time_ns in times.items():
        print(f"  {name:<14} {time_ns:>6.0f} ns, {time_ns / times['zadd-new']:.2f}x")


def kinds() -> None:
    """The kinds take turns, and each one's best run counts."""
    rates: dict[tuple[str, str], float] = {}
    with running(zedline_sbe) as port:
        for kind in ("ordinary", "fifo-asc", "fifo-desc", "int64") * ROUNDS:
            flags = f"--kind {kind} --depth 2048 --seconds 0.4 --members {ORDERS}"
            flags += " --workload zadd,zadd-new,zrank"
            for name, rate in bench(f"sbe://127.0.0.1:{port}", flags, "ops_per_second").items():
                rates[name, kind] = max(rate, rates.get((name, kind), 0))
    print(f"Pipelined over SBE on {ORDERS:,} members, and the time against an ordinary set's")
    for (name, kind), rate in sorted(rates.items()):
        print(f"  {name:<9} {kind:<10} {rate:>12,.0f}/s, {rates[name, 'ordinary'] / rate:.2f}x")


def buckets() -> None:
    subprocess.run(["cargo", "bench", "--quiet", "--bench", "buckets"], cwd=ROOT, check=True)


def main() -> None:
    parts = {part.__name__: part for part in (book, ring, kinds, buckets)}
    names = sys.argv[1:] or list(parts)
    if not set(names) <= set(parts):
        sys.exit(f"usage: books.py [{'|'.join(parts)} ...]")
    for name in names:
        parts[name]()


if __name__ == "__main__":
    main()
