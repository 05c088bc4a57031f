"""The shapes of data and of load that compare.py measures."""

from dataclasses import dataclass

# Workloads whose cost grows with a whole key, and those that need a key for each request of a round.
WHOLE = r"[sz](union|inter|diff)(store|card|-page)?|copy|h(getall|keys|vals)|smembers|.*-all|goblin\.optimize"
RENAME = r"rename(nx)?"
PARTIAL = f"(?!(?:{WHOLE}|{RENAME})$).*"
CORE = r"z(score|rank|range|add|add-new|rem|popmin|count|rangebyscore|incrby)"
BULK = r"z(union|inter)store|zrangestore"
# Every workload on sorted sets but the lexical ones, which always get an ordinary set.
SORTED = r"(?!.*lex)(b?z.*|copy)"
# There is one book, and a small one allows a round only a request or two.
NO_BOOK = r"(?!zl\.take)"
SMALL_SORTED = NO_BOOK + SORTED
# The workloads whose requests each name a member, a key, an index or a cursor.
BY_ITEM = (
    r"z(score|mscore|rank|range|add|add-new|rem|incrby|movemember|expire)|[zhs]?scan|get|set|del|expire"
    r"|h(get|set|del)|s(add|rem|ismember|move)|l(index|set|range)|xrange"
)
OTHER_TYPES = (
    r"h(get|getall|set|del|scan|randfield)|[lr](push|pop|range|pos)"
    r"|s(add|rem|ismember|members|scan|randmember|pop|move|(union|inter|diff)(store)?)"
)


@dataclass(frozen=True)
class Case:
    name: str
    workloads: str
    members: int = 100_000
    keys: int = 1
    flags: str = ""
    # Flags for what the peers lack, which they run without.
    own_flags: str = ""
    connections: int = 2
    depth: int = 256
    interfaces: str = "resp2|sbe"

    def arguments(self, is_peer: bool = False) -> list[str]:
        sizes = f"--members {self.members} --keys {self.keys}"
        flags = self.flags if is_peer else f"{self.flags} {self.own_flags}"
        return f"{sizes} --connections {self.connections} --depth {self.depth} {flags}".split()

    def is_slow_to_load(self) -> bool:
        return self.members * self.keys >= 1_000_000


KINDS = {
    "FIFO": "--kind fifo-asc",
    "INT64": "--kind int64",
    "values": "--values",
    "member expiries": "--expiring-members",
}
ALL_KINDS = "--kind int64-fifo-desc --values --expiring-members"
ORDERS = {"rank order": "rank", "scan order": "scan", "another set's order": "other"}

CASES = [
    Case("base", PARTIAL, interfaces=".*"),
    Case("keys of 10", f"{NO_BOOK}.*", members=10, keys=10_000, interfaces=".*"),
    Case("keys of 1,000, whole", WHOLE, members=1000, keys=100, interfaces=".*"),
    Case("keys of a million", PARTIAL, members=1_000_000),
    Case("keys of a million, whole", WHOLE, members=1_000_000, interfaces="resp2"),
    Case("sets of 5", f"{CORE}|{BULK}", members=5, keys=20_000),
    Case("keys of 33", f"{CORE}|{BULK}|{OTHER_TYPES}", members=33, keys=3000),
    Case("keys of 300", OTHER_TYPES, members=300, keys=300),
    Case("keys of 1,000", f"{CORE}|{OTHER_TYPES}", members=1000, keys=500),
    Case("sets of 100,000, whole", BULK),
    *(Case(f"{name}, sets of 100,000", SORTED, own_flags=own) for name, own in KINDS.items()),
    *(Case(f"{name}, sets of 10", SMALL_SORTED, 10, 10_000, own_flags=own) for name, own in KINDS.items()),
    Case("all kinds at once, sets of 100,000", SORTED, own_flags=ALL_KINDS, interfaces=".*"),
    Case("all kinds at once, sets of 10", SMALL_SORTED, 10, 10_000, own_flags=ALL_KINDS, interfaces=".*"),
    *(Case(name, BY_ITEM, members=200_000, flags=f"--order {order}") for name, order in ORDERS.items()),
    Case("integer members, keys of 100", OTHER_TYPES, members=100, keys=1000, flags="--numeric"),
    Case("integer members, keys of 100,000", f"{CORE}|{OTHER_TYPES}", flags="--numeric"),
    Case("4-byte members", CORE, flags="--member-bytes 4"),
    Case("36-byte members", CORE, flags="--member-bytes 36"),
    Case("200-byte members", f"{CORE}|{OTHER_TYPES}", flags="--member-bytes 200"),
    Case("5,000-byte members", CORE, members=10_000, flags="--member-bytes 5000"),
    Case(
        "tied, long prefix",
        r"z(score|rank|range|add-new|add-rising|rem|popmin|(rem)?rangebylex|lexcount|unionstore)",
        flags="--scores tied --member-bytes 64",
    ),
    Case("random doubles", f"{CORE}|zrange-100", flags="--scores doubles"),
    Case("hot members", r"z(score|rank|range|add|incrby)", flags="--hot"),
    Case("a million expiring keys", r"zscore|zadd|zrange", members=2, keys=1_000_000, flags="--expiring"),
    Case("expiring strings", r"get|setex|ttl|expire|persist|del", members=300_000, flags="--expiring"),
    Case("1 connection, depth 1", "zscore|zadd|zrange", connections=1, depth=1, interfaces=".*"),
    Case("50 connections, depth 1", "zscore|zadd|zrange", connections=50, depth=1),
    Case("50 connections, depth 16", "zscore|zadd|zrange", connections=50, depth=16),
    Case("1,000 connections, depth 1", "zscore|zadd|zrange", connections=1000, depth=1),
]
