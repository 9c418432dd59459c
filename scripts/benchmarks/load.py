"""A minimal HTTP client for load tests. It must use little CPU: it shares the server's cores."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection
from io import BytesIO
from typing import Any

import httpx
import numpy as np
from PIL import Image, ImageOps

from app.biometrics.image import Pixels

Request = tuple[str, bytes, dict[str, str]]  # a path, a body and its headers


@dataclass(frozen=True)
class Timing:
    p50_ms: float
    p99_ms: float
    per_second: float
    answers: list[Any]

    def __str__(self) -> str:
        return f"p50 {self.p50_ms:.1f} ms, p99 {self.p99_ms:.1f} ms, {self.per_second:.1f} a second"


def framed(photo: Pixels, size: tuple[int, int]) -> bytes:
    """Return a JPEG of this size. Noise is added to a large one, so its file size is realistic."""
    pixels = np.asarray(ImageOps.pad(Image.fromarray(photo), size))
    if size[0] > 2 * photo.shape[1]:
        noise = np.random.default_rng(0).integers(0, 8, (*pixels.shape[:2], 1), np.uint8)
        pixels = np.minimum(pixels, 248) + noise
    Image.fromarray(pixels).save(file := BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def upload(path: str, field: str, photo: bytes, key: str = "", **fields: str) -> Request:
    files, headers = {field: ("photo.jpg", photo)}, {"Authorization": f"Bearer {key}"}
    request = httpx.Request("POST", path, files=files, data=fields, headers=headers if key else {})
    return path, request.read(), dict(request.headers)


def timed(url: str, requests: Sequence[Request], clients: int = 1) -> Timing:
    def client(client_requests: Sequence[Request]) -> list[tuple[float, bytes]]:
        connection, results = HTTPConnection(httpx.URL(url).netloc.decode()), []
        for path, body, headers in client_requests:
            started = time.perf_counter()
            connection.request("POST", path, body, headers)
            answer = (response := connection.getresponse()).read()
            results.append((time.perf_counter() - started, answer))
            assert response.status < 300, answer
        connection.close()
        return results

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = pool.map(client, [requests[start::clients] for start in range(clients)])
        seconds, answers = zip(*(result for share in shares for result in share), strict=True)
    rate = len(requests) / (time.perf_counter() - started)
    p50, p99 = 1000 * np.quantile(seconds, (0.5, 0.99))
    return Timing(p50, p99, rate, list(map(json.loads, answers)))
