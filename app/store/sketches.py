"""The first step of searching a large gallery: a scan of 33 bytes a template, in bounded memory."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats
from app.store.direct import Driver

BLOCK_SLOTS, BITS = 240, 256  # as the trigger in the migrations packs them
CHUNK_BLOCKS = 256  # held at a time: 2 MB
SIFTED = 0.04  # the share with the fewest wrong signs, which are then weighed by the probe's values
KEPT, KEPT_SHARE = 800, 0.0035  # of those, the best, which Postgres ranks exactly: the larger

_SCAN = "SELECT block, places, signs FROM sketches WHERE version = %s"
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1
_TABLE_STARTS = np.arange(0, 256 * BITS // 8, 256, dtype=np.intp)
_ONES = np.ones(BITS // 8, np.float32)


def likely_slots(connection: Driver, version: str, size: int, vectors: Floats) -> list[int]:
    """The slots whose templates may be the nearest to any of the (n, values) rotated vectors."""
    probes, kept = vectors[:, :BITS], max(KEPT, round(KEPT_SHARE * size))
    signs = np.packbits(probes > 0, axis=1).view(np.uint64)
    tables = (probes.reshape(len(probes), -1, 8) @ _BYTE_SIGNS.T).reshape(len(probes), -1)
    slots, scores = np.zeros(0, np.int64), np.zeros(0, np.float32)
    with connection.cursor(binary=True) as cursor:
        rows = cursor.stream(_SCAN, [version], size=CHUNK_BLOCKS)
        while chunk := list(islice(rows, CHUNK_BLOCKS)):
            blocks, places, packed = zip(*chunk, strict=True)
            sketches = np.frombuffer(b"".join(packed), np.uint64).reshape(-1, BITS // 64)
            ends = np.cumsum(list(map(len, places)))
            starts = np.array(blocks, np.int64) * BLOCK_SLOTS
            within = np.frombuffer(b"".join(places), np.uint8)
            for own, table in zip(signs, tables, strict=True):
                near = _sifted(sketches, own)
                found = starts[ends.searchsorted(near, "right")] + within[near]
                weighed = table.take(sketches.take(near, 0).view(np.uint8) + _TABLE_STARTS) @ _ONES
                slots, scores = np.append(slots, found), np.append(scores, weighed)
            best = np.argpartition(scores, -min(kept, len(scores)))[-kept:]
            slots, scores = slots[best], scores[best]
    return list(set(slots.tolist()))


def _sifted(sketches: NDArray[np.uint64], own: NDArray[np.uint64]) -> NDArray[np.intp]:
    wrong = np.zeros(len(sketches), np.uint16)
    for column, word in zip(sketches.T, own, strict=True):
        wrong += np.bitwise_count(column ^ word)
    wanted = max(KEPT, SIFTED * len(sketches))
    stride = max(1, len(wrong) // 8000)  # a sample shows the limit well enough
    limit = np.searchsorted(np.bincount(wrong[::stride]).cumsum(), wanted / stride)
    return np.flatnonzero(wrong <= limit)
