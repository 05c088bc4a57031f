"""Framing, and the parts that every message is made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from io import BytesIO
from math import inf, isnan, nan
from numbers import Integral
from struct import Struct, calcsize
from typing import Any, NamedTuple, TypeVar

from .schema import SCHEMA_ID, SCHEMA_VERSION
from .values import Text

__all__ = ["Text", "isnan"]

V = TypeVar("V")

Each = Iterable
Texts = Text | Iterable[Text]
"""One key or member, or several."""
Read = Callable[[int], bytes]
"""Takes the next bytes of a frame."""

INFINITY = inf
NAN = nan

FRAMING = Struct(">IH")
"""A frame's length and its encoding."""
ENCODING = 0xEB50
HEADER = Struct("<HHHH")
"""The block length, template id, schema id and version."""
IDS = Struct("<8xH4xQ")
"""A frame's template id and correlation id."""
BODY_AT = FRAMING.size + HEADER.size
FIELDS_AT = IDS.size
"""Where the fields after the correlation id start."""
VERSION_AT = BODY_AT - 2
"""Where a frame's version is. Those of version 1 have no twins."""

CORRELATION_ID = 1
"""Every request uses it, since replies come in order. An error with another id is about the connection."""

_NULL_TWIN = -(2**63)
_GROUP = Struct("<HI")
_LENGTH = Struct("<I")
_STRINGS = (str, bytes, bytearray)


class Traits(NamedTuple):
    """What a client must know about a kind of request."""

    is_repeatable: bool = False
    is_stateful: bool = False
    block_ms_at: int | None = None
    """Where in its block the time is that it may wait."""
    strings_per_entry: Sequence[int] = ()
    """For each of its groups."""
    key_group: int | None = None
    """The group whose first entry has the key that it is routed by; None if it has that key itself."""
    key_string: int | None = None
    """Which byte string that key is."""


def head(template_id: int, block_length: int) -> bytes:
    """How a request starts, after its length."""
    header = HEADER.pack(block_length, template_id, SCHEMA_ID, SCHEMA_VERSION)
    return ENCODING.to_bytes(2, "big") + header + CORRELATION_ID.to_bytes(8, "little")


def frame(*parts: bytes) -> bytes:
    """A whole request, from its head, its fixed fields, and its groups and byte strings."""
    body = b"".join(parts)
    return (len(body) + 4).to_bytes(4, "big") + body


def template_id(buffer: bytes) -> int:
    """Which message a frame is."""
    return buffer[8] | buffer[9] << 8


def group(block_length: int, entries: list[bytes]) -> bytes:
    """A group, from its encoded entries."""
    return _GROUP.pack(block_length, len(entries)) + b"".join(entries)


def data(text: Text) -> bytes:
    """A byte string with its length."""
    if isinstance(text, str):
        text = text.encode()
    elif not isinstance(text, _STRINGS):
        raise TypeError(f"expected str or bytes, not {type(text).__name__}")
    return _LENGTH.pack(len(text)) + text


def double(number: float) -> float:
    """A number that travels as a double. `pack` would silently round an integer past 2**53."""
    if -(2.0**53) < number < 2.0**53 or not isinstance(number, Integral):
        return number
    with suppress(OverflowError):
        if float(number) == int(number):
            return number
    raise ValueError(
        f"a double cannot hold {number} exactly, as it is past 2**53: "
        "`zinsert` adds 64-bit integers to a set of the kind INT64, and a float is rounded"
    )


def split(score: float) -> tuple[float, int]:
    """A score as a double and its twin, which carries an integer past 2**53."""
    if -(2.0**53) < score < 2.0**53 or not isinstance(score, Integral):
        return score, _NULL_TWIN
    return (nan, int(score)) if abs(int(score)) < 2**63 else (double(score), _NULL_TWIN)


def join(number: float, twin: int) -> float:
    """The score that a double and its twin stand for; NaN if both are null."""
    return twin if twin == number or (isnan(number) and twin != _NULL_TWIN) else number


def share_out(items: list[V], shares: list[list[V]], sizes: list[int] | None = None) -> None:
    """Fills the empty `shares` with runs of `items`, which are equal unless they have `sizes`."""
    start = 0
    for index, share in enumerate(shares):
        end = start + (len(items) // len(shares) if sizes is None else sizes[index])
        share += items[start:end]
        start = end


def texts(items: Texts) -> Iterable[Text]:
    """A lone string is one item, and not a list of its characters."""
    return (items,) if isinstance(items, _STRINGS) else items


def pairs(items: Mapping[str, V] | Mapping[bytes, V] | Iterable[tuple[Text, V]]) -> Iterable[tuple[Text, V]]:
    """The items of a mapping, or the pairs as they are."""
    # `isinstance` is much faster for `dict` than for `Mapping`.
    return items.items() if isinstance(items, (dict, Mapping)) else map(_pair, items)


def _pair(item: tuple[Text, V]) -> tuple[Text, V]:
    """A string of two characters would pass for a pair."""
    if isinstance(item, _STRINGS):
        raise TypeError("expected a mapping or a list of pairs, not a list of strings")
    return item


def rows(items: Any, record: Callable[..., V]) -> Iterator[V]:
    """Records from tuples that may leave out defaults, from lone first members, or from a mapping."""
    if isinstance(items, _STRINGS) or type(items) is record:
        items = (items,)
    for row in items.items() if isinstance(items, Mapping) else items:
        first, *rest = (row,) if isinstance(row, _STRINGS) else row
        yield record(first, *(rest[0] if len(rest) == 1 and isinstance(rest[0], tuple) else rest))


def after_block(buffer: bytes) -> Read:
    """Reads a frame from where its groups and byte strings start. This is quicker than slicing it."""
    stream = BytesIO(buffer)
    stream.seek(BODY_AT + (buffer[6] | buffer[7] << 8))
    return stream.read


def read_data(read: Read) -> bytes:
    """A byte string."""
    return read(int.from_bytes(read(4), "little"))


def read_group(read: Read, codes: str, has_data: bool) -> tuple[Callable[[bytes], tuple[Any, ...]], int, int]:
    """Starts on a group whose entries have the fields `codes`.

    Returns a function that unpacks those and the length of an entry's first byte string, how many bytes it
    takes, and the number of entries.
    """
    block_length, count = _GROUP.unpack(read(_GROUP.size))
    layout = _entry_layout(codes, block_length, has_data)
    return layout.unpack, layout.size, count


@cache
def _entry_layout(codes: str, block_length: int, has_data: bool) -> Struct:
    appended_bytes = block_length - calcsize(f"<{codes}")
    return Struct(f"<{codes}{appended_bytes}x{'I' if has_data else ''}")
