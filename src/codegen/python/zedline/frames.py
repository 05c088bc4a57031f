"""What a client reads back from a request's frame, so that a plain call need not carry any of it."""

from binascii import crc_hqx
from math import inf

from . import wire
from .requests import TRAITS

SLOTS = 16384

_NULL_BLOCK_MS = 2**64 - 1


def traits(frame: bytes) -> wire.Traits:
    """The traits of a frame's request type."""
    return TRAITS[wire.template_id(frame)]


def waiting_seconds(frame: bytes) -> float:
    """How long the server may hold a request before it replies."""
    offset = traits(frame).block_ms_at
    if offset is None:
        return 0.0
    start = wire.BODY_AT + offset
    block_ms = int.from_bytes(frame[start : start + 8], "little")
    return 0.0 if block_ms == _NULL_BLOCK_MS else block_ms / 1000 or inf


def strings(frame: bytes) -> list[list[bytes]]:
    """The byte strings of each of a request's groups, and last its own."""
    read, lists = wire.after_block(frame), list[list[bytes]]()
    for per_entry in traits(frame).strings_per_entry:
        _, stride, count = wire.read_group(read, "", has_data=False)
        lists.append([])
        for _entry in range(count):
            read(stride)
            lists[-1] += [wire.read_data(read) for _string in range(per_entry)]
    lengths = iter(lambda: read(4), b"")
    return [*lists, [read(int.from_bytes(length, "little")) for length in lengths]]


def slot(frame: bytes) -> int | None:
    """The hash slot of a request's first key, if it has one."""
    kind = traits(frame)
    if kind.key_string is None:
        return None
    candidates = strings(frame)[-1 if kind.key_group is None else kind.key_group]
    if not candidates:
        return None
    key = candidates[kind.key_string]
    tag, closing, _ = key.partition(b"{")[2].partition(b"}")
    return crc_hqx(tag if tag and closing else key, 0) % SLOTS
