"""Queueing, batching, sketches and read replicas."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import torch

from app.api import bodies
from app.biometrics.batching import Batcher
from app.biometrics.region import Modality
from app.services import backups
from app.services.cores import Cores, Urgency
from app.store import gallery, sketches
from app.store.direct import snapshot
from tests.client import eventually, problem
from tests.photos import encode, palm


def test_doors_overtake_other_work_in_the_queue():
    cores, order = Cores(1, 8), []

    def work(urgency):
        with cores.one(urgency):
            order.append(urgency)

    with ThreadPoolExecutor(3) as pool, cores.one(Urgency.DOOR):
        for count, urgency in enumerate(sorted(Urgency, reverse=True), 1):
            pool.submit(work, urgency)
            eventually(lambda count=count: cores.waiting == count)
    assert order == sorted(Urgency)


def test_a_full_queue_is_a_503_that_says_when_to_retry(start):
    with start(workers=1, queue_per_worker=0) as client:
        with client.models.cores.one(Urgency.DOOR):
            refused = client.send("/v1/identify", palm=[palm(1)], cropped=True)
            assert client.http.get("/readyz").is_success
        assert (*problem(refused), refused.headers["retry-after"]) == (503, "overloaded", "1")
        assert client.who(palm=[palm(1)], cropped=True) == "no_match"


def test_large_uploads_are_shed_before_they_fill_the_memory_but_small_ones_pass(
    client, monkeypatch
):
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", 0)
    large = client.send("/v1/identify", palm=[encode(palm(1)) + bytes(2**21)], cropped=True)
    assert problem(large) == (503, "overloaded")
    assert client.who(palm=[palm(1)], cropped=True) == "no_match"
    assert problem(client.send("/v1/identify", palm=[b"x"] * 65)) == (400, "bad_request")
    assert client.http.app.state.held_bytes == 0


def test_what_arrives_while_the_device_is_busy_goes_in_one_batch(client, locate):
    method, sizes, busy = client.pipeline(Modality.PALM).method, [], Event()
    regions = [locate(encode(palm(n)), Modality.PALM, cropped=True) for n in range(6)]

    def describe(batch):
        sizes.append(len(batch))
        busy.wait()
        return method.describe(batch)

    batcher = Batcher(describe, 4)
    with ThreadPoolExecutor(6) as pool:
        first = pool.submit(batcher, regions[:1])
        eventually(lambda: sizes)
        rest = [pool.submit(batcher, [one]) for one in regions[1:]]
        eventually(lambda: len(batcher._waiting) == 5)
        busy.set()
    assert sizes == [1, 4, 1]
    for future, alone in zip([first, *rest], method.describe(regions), strict=True):
        np.testing.assert_allclose(future.result()[0].vector, alone.vector, atol=1e-4)


def test_a_batch_that_does_not_fit_is_halved():
    def doubled(items):
        if len(items) > 2 or 0 in items:
            raise torch.OutOfMemoryError
        return [2 * one for one in items]

    batcher = Batcher(doubled, 256)
    assert (batcher(range(1, 10)), batcher.limit) == (list(range(2, 20, 2)), 2)
    with pytest.raises(torch.OutOfMemoryError):
        batcher([0])
    assert batcher([4]) == [8]


def test_a_large_gallery_is_searched_by_sketches_that_follow_every_change(client, monkeypatch):
    ids = [client.enrol(f"e{n}", palm=[palm(n)], cropped=True) for n in range(12)]
    monkeypatch.setattr(gallery, "EXACT_UP_TO", 0)
    monkeypatch.setattr(sketches, "KEPT", 4)
    client.sql("UPDATE templates SET slot = 1000 + slot * 100")  # into several blocks
    client.sql("DELETE FROM sketches WHERE block = 0")
    client.ok("DELETE", f"people/{ids[3]}")
    found = [client.identify(palm=[palm(n)], cropped=True, top_k=20) for n in range(12)]
    assert [one["person"] and one["person"]["id"] for one in found] == [*ids[:3], None, *ids[4:]]
    assert max(len(one["candidates"]) for one in found if one["person"]) == 4
    assert client.sql("SELECT sum(length(signs)) FROM sketches") == [(11 * 32,)]


def test_a_read_replica_is_searched_only_while_it_is_level_with_the_primary(
    start, new_database, tmp_path
):
    replica = new_database()
    with start(read_database_urls=replica) as client, start(database_url=replica) as copy:
        person = client.enrol("e1", palm=[palm(1)], cropped=True)
        backups.back_up(client.site, tmp_path / "backup")
        backups.restore(copy.site, tmp_path / "backup", None, replace=True)
        for version, generation in client.sql("SELECT version, generation FROM pipelines"):
            copy.sql(f"UPDATE pipelines SET generation = {generation} WHERE version = '{version}'")

        def searches_the_replica():
            with (
                snapshot(client.site.engine) as primary,
                client.models.searching(primary) as (used, _),
            ):
                return used is not primary

        assert searches_the_replica()
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
        client.ok("PATCH", f"people/{person}", active=False)
        assert client.who(palm=[palm(1, 1)], cropped=True) == "no_match"
        client.enrol("e2", palm=[palm(2)], cropped=True)
        assert not searches_the_replica()
        assert client.who(palm=[palm(2, 1)], cropped=True) == "e2"
    with start(read_database_urls=f"postgresql:///none?host={tmp_path}") as client:
        assert client.who(palm=[palm(2, 1)], cropped=True) == "e2"
