"""pgvector's binary form of a `halfvec`: its length, two unused bytes, then big-endian float16s."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from psycopg.adapt import Dumper
from psycopg.pq import Format

from app.biometrics.image import Floats

HEADER_HALVES = 2


def packed(vector: Floats) -> bytes:
    return (len(vector) << 16).to_bytes(2 * HEADER_HALVES) + vector.astype(">f2").tobytes()


def unpacked(vectors: Sequence[bytes]) -> Floats:
    halves = np.frombuffer(b"".join(vectors), ">f2").reshape(len(vectors), -1)
    return halves[:, HEADER_HALVES:].astype(np.float32)


@dataclass(frozen=True)
class Parameter:
    """A vector parameter. The query must cast it, because each database has its own type OID."""

    vector: Floats


class ParameterDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Parameter) -> bytes:
        return packed(obj.vector)
