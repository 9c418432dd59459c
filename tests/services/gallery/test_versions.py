"""What a start does when this release scores differently from the one that stored the gallery."""

import numpy as np
import pytest

from app.biometrics.region import Modality
from app.errors import SetupError
from app.runtime.models import Models
from app.services.callers import SYSTEM
from app.services.gallery import calibration
from app.store.direct import snapshot
from tests.photos import palm
from tests.scores import alone

PEOPLE = 46


def rates(client):
    return alone(client.pipeline(Modality.PALM).calibration, np.linspace(0, 0.6, 30))


def stored(client):
    return client.sql("SELECT version, generation, calibration_id FROM pipelines ORDER BY 1")[0]


def test_a_sites_calibration_is_kept_only_for_its_scoring_version(start, monkeypatch):
    monkeypatch.setattr(calibration, "MIN_PEOPLE", PEOPLE)
    with start() as client:
        shipped = rates(client)
        for number in range(PEOPLE):
            client.enrol(f"e{number}", palm=[palm(number), palm(number, 1)], cropped=True)
        preview = calibration.preview_calibration(client.site, Modality.PALM, loosen=True)
        calibration.apply_calibration(client.site, SYSTEM, preview.fit)
        assert (rates(client) < shipped / 10).any()
        before = stored(client)

    with start() as client:
        assert stored(client) == before
        client.sql("UPDATE pipelines SET scoring_digest = 'of an earlier release'")
        other_server = Models(client.site.settings, client.site.engine, client.site.keyring)
        with (
            snapshot(client.site.engine) as connection,
            pytest.raises(SetupError, match="cannot run"),
        ):
            other_server.active(connection, Modality.PALM)

    with start() as client:
        version, generation, calibration_id = stored(client)
        assert (version, generation) == before[:2]  # nothing was re-embedded
        assert calibration_id not in (None, before.calibration_id)
        assert (rates(client) >= 0.99 * shipped).all()
        assert client.who(palm=[palm(1, 2)], cropped=True) == "e1"
        client.sql("UPDATE pipelines SET scoring_digest = 'of an earlier release'")

    monkeypatch.setattr(calibration, "MIN_PEOPLE", PEOPLE + 1)
    with start() as client:
        assert stored(client).calibration_id is None
        np.testing.assert_array_equal(rates(client), shipped)
        assert client.events(type="calibration.changed")[0]["data"]["calibration"] is None
