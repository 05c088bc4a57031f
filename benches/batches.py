"""Builds millions of RESP commands quickly, from a template.

In a template, a run of `@` is a random name, of `#` random digits, and of `%` a serial number.
"""

import hashlib

BATCH = 1000
DIGITS = bytes(b"123456789"[byte % 9] for byte in range(256))


def encode(line: str) -> bytes:
    words = line.encode().split()
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def serial_column(first: int, place: int) -> bytes:
    """One decimal place of each serial number in a batch."""
    run: int = 10**place
    if run >= BATCH:
        return b"%d" % (first // run % 10) * BATCH
    return b"".join(b"%d" % digit * run for digit in range(10)) * (BATCH // run // 10)


def build_batch(command: bytes, first: int) -> bytearray:
    """The commands from number `first` on, filled in by columns. A number always has the same name."""
    batch, places = bytearray(command * BATCH), command.count(b"%")
    noise = hashlib.shake_128(b"%d" % first).digest(BATCH * 20)
    names, digits = noise[: BATCH * 8].hex().encode(), noise[BATCH * 8 :].translate(DIGITS)
    for offset, byte in enumerate(command):
        if byte == ord("@"):
            column, names = names[:BATCH], names[BATCH:]
        elif byte == ord("#"):
            column, digits = digits[:BATCH], digits[BATCH:]
        elif byte == ord("%"):
            places -= 1
            column = serial_column(first, places)
        else:
            continue
        batch[offset :: len(command)] = column
    return batch + encode("ECHO !")


def build(line: str, end: int, start: int = 0) -> list[bytearray]:
    return [build_batch(encode(line), first) for first in range(start, end, BATCH)]
