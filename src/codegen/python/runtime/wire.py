"""Framing, and the parts that every message is made of."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from math import inf, isnan, nan
from numbers import Integral
from struct import Struct, calcsize
from typing import Any, TypeVar, cast

from .schema import SCHEMA_ID, SCHEMA_VERSION
from .values import Text

__all__ = ["Text", "isnan"]

V = TypeVar("V")
W = TypeVar("W")

Each = Iterable
Texts = Text | Iterable[Text]
"""One key or member, or several."""
Pairs = Mapping[str, V] | Mapping[bytes, V] | Iterable[tuple[Text, V]]
"""A mapping, or its items."""
Triples = Pairs[V | tuple[V, W]] | Iterable[tuple[Text, V] | tuple[Text, V, W]]
"""Pairs, which may have a third part: `(member, score, value)` or `{member: (score, value)}`."""
Sources = Texts | Pairs[float]
"""Keys, or keys with their weights."""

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

_NULL_TWIN = -(2**63)
_GROUP = Struct("<HI")
_LENGTH = Struct("<I")


def frame(template_id: int, block: bytes, *parts: bytes) -> bytes:
    """A whole message, from its fixed fields and its groups and byte strings."""
    length = BODY_AT + len(block)
    for part in parts:  # Faster than `sum` for so few.
        length += len(part)
    framing = FRAMING.pack(length, ENCODING)
    return b"".join((framing, HEADER.pack(len(block), template_id, SCHEMA_ID, SCHEMA_VERSION), block, *parts))


def group(block_length: int, entries: list[bytes]) -> bytes:
    """A group, from its encoded entries."""
    return _GROUP.pack(block_length, len(entries)) + b"".join(entries)


def data(text: Text) -> bytes:
    """A byte string with its length."""
    if isinstance(text, str):
        text = text.encode()
    elif not isinstance(text, bytes | bytearray):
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


def divide(items: list[V], shares: list[list[V]]) -> None:
    """Fills the empty `shares` with equal runs of `items`."""
    size = len(items) // max(len(shares), 1)
    for index, share in enumerate(shares):
        share += items[index * size : (index + 1) * size]


def texts(items: Texts) -> Iterable[Text]:
    """A lone string is one item, and not a list of its characters."""
    return (items,) if isinstance(items, str | bytes | bytearray) else items


def pairs(items: Pairs[V]) -> Iterable[tuple[Text, V]]:
    """The items of a mapping, or the pairs as they are."""
    return items.items() if isinstance(items, Mapping) else map(_pair, items)


def _pair(item: tuple[Text, V]) -> tuple[Text, V]:
    """A string of two characters would pass for a pair."""
    if isinstance(item, str | bytes | bytearray):
        raise TypeError("expected a mapping or a list of pairs, not a list of strings")
    return item


def triples(items: Triples[V, W]) -> Iterable[tuple[Text, V, W | None]]:
    """A third part that is left out is None."""
    for text, *rest in pairs(cast("Pairs[Any]", items)):
        if len(rest) == 1:
            rest = list(rest[0]) if isinstance(rest[0], tuple) else [rest[0], None]
        first, second = rest
        yield text, first, second


def sources(items: Sources) -> Iterable[tuple[Text, float]]:
    """A key without a weight has the weight 1."""
    if isinstance(items, Mapping):
        return items.items()
    listed = (items,) if isinstance(items, str | bytes) else items
    return ((item, 1.0) if isinstance(item, str | bytes) else item for item in listed)


def block_end(buffer: bytes) -> int:
    """Where a frame's groups and byte strings start."""
    block_length: int = HEADER.unpack_from(buffer, FRAMING.size)[0]
    return BODY_AT + block_length


def read_data(buffer: bytes, offset: int) -> tuple[bytes, int]:
    """A byte string, and the offset after it."""
    start = offset + _LENGTH.size
    end = start + _LENGTH.unpack_from(buffer, offset)[0]
    return buffer[start:end], end


def read_group(
    buffer: bytes, offset: int, codes: str, *, has_data: bool
) -> tuple[Callable[[bytes, int], tuple[Any, ...]], int, int, int]:
    """Starts on a group whose entries have the fields `codes`.

    Returns a function that unpacks those and the length of an entry's first byte string, how many bytes it
    reads, the number of entries, and the offset of the first.
    """
    block_length, count = _GROUP.unpack_from(buffer, offset)
    layout = _entry_layout(codes, block_length, has_data)
    return layout.unpack_from, layout.size, count, offset + _GROUP.size


@cache
def _entry_layout(codes: str, block_length: int, has_data: bool) -> Struct:
    appended_bytes = block_length - calcsize(f"<{codes}")
    return Struct(f"<{codes}{appended_bytes}x{'I' if has_data else ''}")
