"""The first step of searching a large gallery: a scan of 33 bytes a template, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats
from app.store.direct import Driver

BLOCK_SLOTS, BITS = 240, 256  # as the trigger in the migrations packs them
CHUNK_BLOCKS = 128  # held at a time: 1 MB
SIFTED = 0.04  # the share with the fewest wrong signs, which are then weighed by the probe's values
KEPT, KEPT_SHARE = 800, 0.0035  # of those, the best, which Postgres ranks exactly: the larger
SAMPLE = 2000  # templates for `estimator`; four times as many do no better
RIDGE = 0.02  # keeps `estimator` steady, however alike its vectors are

# A few long rows arrive much sooner than many short ones.
_SCAN = f"""
    SELECT chunk.* FROM generate_series(
        0, (SELECT max(block) FROM sketches WHERE version = %(version)s), {CHUNK_BLOCKS}) AS first,
    LATERAL (
        SELECT array_agg(block), array_agg(length(places)),
            string_agg(places, ''), string_agg(signs, '')
        FROM sketches
        WHERE version = %(version)s AND block >= first AND block < first + {CHUNK_BLOCKS}
        HAVING count(*) > 0) AS chunk"""
_BYTE_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1
_TABLE_STARTS = np.arange(0, 256 * BITS // 8, 256, dtype=np.intp)
_ONES = np.ones(BITS // 8, np.float32)


def estimator(sample: Floats) -> Floats:
    """(values, 256): `probe @ this` weighs a template's signs so as best to tell their product.

    Real vectors vary in few directions, so the signs say more together than one by one. This is
    least squares, with the signs' moments taken from the sample's by the arcsine law.
    """
    moments = sample.T @ sample[:, :BITS]
    deviations = np.sqrt(moments.diagonal()) + 1e-9
    signs = np.arcsin((moments[:BITS] / deviations / deviations[:, None]).clip(-1, 1))
    weights = np.linalg.solve(signs + RIDGE * np.eye(BITS), (moments / deviations).T)
    return np.ascontiguousarray(weights.T, np.float32)


def likely_slots(connection: Driver, version: str, size: int, probes: Floats) -> list[int]:
    """The slots whose templates may be nearest to any of the (n, 256) outputs of `estimator`."""
    kept = max(KEPT, round(KEPT_SHARE * size))
    signs = np.packbits(probes > 0, axis=1).view(np.uint64)
    tables = (probes.reshape(len(probes), -1, 8) @ _BYTE_SIGNS.T).reshape(len(probes), -1)
    slots, scores = np.zeros(0, np.int64), np.zeros(0, np.float32)
    with connection.cursor(binary=True) as cursor:
        for blocks, counts, places, packed in cursor.stream(_SCAN, {"version": version}):
            sketches = np.frombuffer(packed, np.uint64).reshape(-1, BITS // 64)
            starts, ends = np.array(blocks, np.int64) * BLOCK_SLOTS, np.cumsum(counts)
            within = np.frombuffer(places, np.uint8)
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
