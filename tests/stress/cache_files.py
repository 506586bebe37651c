"""The format of the cache's files, written out a second time so that tests can forge and damage."""

import random


def fnv1a(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def name_of(key):
    return f"vcl-{fnv1a(key):016x}"


def pack(key, value):
    return b"pyvcl 1 %d %d %016x\n" % (len(key), len(value), fnv1a(key + value)) + key + value


def unpack(contents):
    header, _, rest = contents.partition(b"\n")
    key_bytes = int(header.split()[2])
    return rest[:key_bytes], rest[key_bytes:]


AWKWARD = [b"\0", b"\n", b" ", b"-1", b"0", b"9" * 30, b"\xff" * 8, b"%s%n", b"x" * 5000]
AWKWARD += [b"\0\0\0\0\0\0\xf0\x7f", b"\0\0\0\0\0\0\xf0\xbf"]  # The doubles infinity and -1.


def damaged(good, seed):
    """Other bytes, made by one to three cuts, flips, insertions and overwrites."""
    choose, data = random.Random(seed), good
    for _ in range(choose.randint(1, 3)):
        # Headers are short, and matter most.
        at = choose.randint(0, min(len(data), choose.choice([64, len(data)])))
        head, tail, word = data[:at], data[at:], choose.choice(AWKWARD)
        flipped = bytes(byte ^ 1 << choose.randrange(8) for byte in tail[:1])
        aligned = at // 8 * 8
        data = choose.choice(
            [
                head,
                head + tail[choose.randint(1, 20) :],
                head + flipped + tail[1:],
                head + flipped + tail[1:],
                head + word + tail,
                data[:aligned] + word + data[aligned + len(word) :],
            ]
        )
    return data if data != good else good + b"!"
