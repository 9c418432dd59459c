import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url, select, text

from app.biometrics.region import Modality
from app.errors import SetupError
from app.store.database import connect
from app.store.samples import region_of
from app.store.tables import Base, SampleRow
from tests.client import KEY, problem
from tests.photos import encode, face, hand, palm


def test_the_migrations_build_the_tables_that_the_code_expects(client):
    ours = {"include_name": lambda name, *_: not (name or "").startswith("procrastinate")}
    with client.site.snapshot() as session:
        context = MigrationContext.configure(session.connection(), opts=ours)
        assert compare_metadata(context, Base.metadata) == []


def test_nothing_readable_is_stored(client, locate):
    client.enrol("e1", palm=[hand(1)])
    (template,) = client.pipeline(Modality.PALM).extract(
        [locate(encode(hand(1)), Modality.PALM, cropped=False)]
    )
    ((region, detail, vector),) = client.sql(
        "SELECT region, detail, vector::real[] FROM samples, templates"
    )
    assert b"JFIF" not in region
    assert template.detail[:32] not in detail
    assert abs(np.dot(vector, template.vector)) < 0.3
    assert all(KEY.encode() not in digest for (digest,) in client.sql("SELECT digest FROM keys"))


def test_the_region_is_kept_in_colour_with_its_landmarks_but_not_the_photo(client, locate):
    client.enrol("e1", periocular=[face(0)])
    with client.site.snapshot() as session:
        kept = region_of(
            client.site.secrets(session).vault, session.scalars(select(SampleRow)).one()
        )
    made = locate(encode(face(0)), Modality.PERIOCULAR, cropped=False)
    assert kept.pixels.size < face(0).size / 5
    assert np.abs(kept.pixels.astype(int) - made.pixels).mean() < 2
    np.testing.assert_allclose(kept.landmarks, made.landmarks, atol=1e-3)


def test_a_probe_leaves_only_its_event_and_its_mark(client):
    def rows():
        return {
            name: len(client.sql(f"TABLE {name}"))
            for name in set(Base.metadata.tables) - {"tallies"}
        }

    client.enrol("e1", palm=[palm(1)], cropped=True)
    before = rows()
    assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
    assert rows() == before | {"events": before["events"] + 1, "marks": 2}


def test_a_missing_or_wrong_key_stops_the_start_and_none_is_made(start, tmp_path):
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
    file = tmp_path / "encryption.key"
    assert file.stat().st_mode & 0o077 == 0
    secret = file.read_text().strip()
    file.unlink()
    with pytest.raises(SetupError, match="missing"), start():
        pass
    with pytest.raises(SetupError, match="not the key"), start(encryption_key="x" * 32):
        pass
    assert not file.exists()
    file.write_text(f"\ufeff{secret} \r\n")  # as Notepad would save it
    with start() as client:
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"


def test_a_database_from_a_newer_release_is_left_alone(start):
    with start() as client:
        client.sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(SetupError, match="newer Lintel"), start():
        pass


def test_requests_fail_closed_while_the_database_is_away_and_then_recover(start):
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        url = make_url(client.site.settings.database_url.get_secret_value())
        engine = connect(url.set(database="postgres"))
        with engine.execution_options(isolation_level="AUTOCOMMIT").connect() as admin:
            admin.execute(text(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS false"))
            kill = (
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = :db"
            )
            admin.execute(text(kill), {"db": url.database})
            away = [client.http.get("/readyz"), client.send("/v1/identify", palm=[hand(1)])]
            admin.execute(text(f"ALTER DATABASE {url.database} ALLOW_CONNECTIONS true"))
        engine.dispose()
        assert [problem(response) for response in away] == [(503, "database_unavailable")] * 2
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
