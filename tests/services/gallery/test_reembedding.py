import pytest

from app.biometrics.region import Modality
from app.services.gallery import reembedding
from app.services.gallery.versions import update_versions
from app.store import samples
from tests.client import eventually
from tests.photos import palm

FREE = "default:shortlist=training-free"


def versions(client):
    palms = [row for row in client.ok("GET", "site")["pipelines"] if row["modality"] == "palm"]
    return {row["active"]: (row["version"], row["size"]) for row in palms}


def test_doors_use_the_old_version_until_the_new_one_is_whole(start, monkeypatch):
    monkeypatch.setattr(samples, "PAGE", 2)

    def interrupt(_):
        raise KeyboardInterrupt

    with start() as client:
        ids = [client.enrol(f"e{n}", palm=[palm(n)], cropped=True) for n in range(6)]
        old = versions(client)[True][0]
        client.site.settings.palm_method = FREE
        update_versions(client.site, Modality.PALM)
        with pytest.raises(KeyboardInterrupt):
            reembedding.fill_pending(client.site, Modality.PALM, progress=interrupt)
        assert (versions(client)[True], versions(client)[False][1]) == ((old, 6), 2)
        assert client.who(palm=[palm(5, 1)], cropped=True) == "e5"
        client.enrol("e6", palm=[palm(6)], cropped=True)
        client.ok("DELETE", f"people/{ids[0]}")

        left, done = 6 - versions(client)[False][1], []
        reembedding.reembed_now(client.site, Modality.PALM, done.append)
        ((new, size),) = versions(client).values()
        assert (new != old, size, sum(done)) == (True, 6, left)
        found = [client.who(palm=[palm(n, 2)], cropped=True) for n in range(7)]
        assert found == ["no_match", "e1", "e2", "e3", "e4", "e5", "e6"]


def test_what_the_start_leaves_undone_is_finished_in_the_background(start, monkeypatch):
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        old = versions(client)
    monkeypatch.setattr(reembedding, "START_UP_S", 0)
    with start(palm_method=FREE) as client:
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
        eventually(lambda: versions(client)[True] != old[True])
        assert client.who(palm=[palm(1, 2)], cropped=True) == "e1"
