"""The first step of searching a large gallery: scan 33 bytes per template, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from app.biometrics.image import Floats
from app.store.direct import Driver

BLOCK_SLOTS, BITS = 240, 256  # as the trigger in the migrations packs them
CHUNK_BLOCKS = 128  # blocks in memory at a time (1 MB)
# This share of the sketches, those with the fewest wrong signs, is scored with the probe's values.
SIFTED = 0.04
# Postgres then ranks the best of those exactly: KEPT, or KEPT_SHARE of the gallery if that is more.
KEPT, KEPT_SHARE = 800, 0.0035
SAMPLE = 2000  # templates for `estimator`; four times as many do no better
RIDGE = 0.02  # keeps `estimator` stable, even when its vectors are very similar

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
    """Return a (values, 256) matrix for estimating a dot product from a template's signs.

    `probe @ matrix` gives the weight of each sign. Real vectors vary in few directions, so the
    signs give more information together than separately. The weights are a least-squares fit.
    The moments of the signs are computed from the moments of the sample by the arcsine law.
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
            offsets = np.frombuffer(places, np.uint8)
            for probe_signs, table in zip(signs, tables, strict=True):
                near = _nearest_by_hamming(sketches, probe_signs)
                found = starts[ends.searchsorted(near, "right")] + offsets[near]
                sign_bytes = sketches.take(near, 0).view(np.uint8)
                estimates = table.take(sign_bytes + _TABLE_STARTS) @ _ONES
                slots, scores = np.append(slots, found), np.append(scores, estimates)
            best = np.argpartition(scores, -min(kept, len(scores)))[-kept:]
            slots, scores = slots[best], scores[best]
    return list(set(slots.tolist()))


def _nearest_by_hamming(
    sketches: NDArray[np.uint64], probe_signs: NDArray[np.uint64]
) -> NDArray[np.intp]:
    distances = np.zeros(len(sketches), np.uint16)
    for column, word in zip(sketches.T, probe_signs, strict=True):
        distances += np.bitwise_count(column ^ word)
    wanted = max(KEPT, SIFTED * len(sketches))
    stride = max(1, len(distances) // 8000)  # a sample is enough to estimate the limit
    limit = np.searchsorted(np.bincount(distances[::stride]).cumsum(), wanted / stride)
    return np.flatnonzero(distances <= limit)
