import os
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from hypothesis import settings as hypothesis_settings
from sqlalchemy import text

from app.api.main import create_api
from app.biometrics.image import decode
from app.biometrics.locator import Locator
from app.biometrics.tensors import tune_process
from app.services.auth.service import create_first_admin_key
from app.services.gallery.reembedding import prepare_to_serve
from app.services.site import open_site
from app.settings import Settings
from app.store import attempts
from app.store.database import connect
from app.store.embedded import embedded_postgres
from tests.client import KEY, Client

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis_settings.load_profile("seeded")
tune_process()

for name in set(os.environ) - {"LINTEL_MODEL_DIR", "LINTEL_DEVICE", "LINTEL_TEST_SETS"}:
    if name.startswith("LINTEL_"):  # never run against a developer's own site
        del os.environ[name]


@pytest.fixture(scope="session")
def locate():
    locator = Locator(Settings())
    return lambda data, modality, cropped: locator(decode(data), modality, cropped=cropped)


@pytest.fixture(scope="session")
def new_database(tmp_path_factory):
    """Makes empty databases in one real Postgres, and returns their URLs."""
    with embedded_postgres(tmp_path_factory.mktemp("postgres")) as url:
        engine = connect(url).execution_options(isolation_level="AUTOCOMMIT")

        def create():
            name = f"test_{uuid4().hex}"
            with engine.connect() as connection:
                connection.execute(text(f"CREATE DATABASE {name}"))
            return url.set(database=name).render_as_string()

        yield create
        engine.dispose()


@contextmanager
def serving(settings):
    with open_site(settings) as site:
        prepare_to_serve(site)
        create_first_admin_key(site, KEY)
        with TestClient(create_api(site), headers={"Authorization": f"Bearer {KEY}"}) as http:
            yield Client(http, site)


@pytest.fixture
def start(new_database, tmp_path):
    """Starts servers on one new site, with any settings changed."""
    url = new_database()

    def started(**changes):
        return serving(Settings(**{"database_url": url, "data_dir": tmp_path, **changes}))

    started.url = url
    return started


@pytest.fixture(scope="session")
def shared_server(new_database, tmp_path_factory):
    settings = Settings(database_url=new_database(), data_dir=tmp_path_factory.mktemp("site"))
    with serving(settings) as client:
        yield client


@pytest.fixture
def client(shared_server):
    """A server with default settings and nobody enrolled."""
    for table in (
        "people",
        "doors",
        "groups",
        "webhooks",
        "marks",
        "claim_budgets",
        "revocations",
    ):
        shared_server.sql(f"DELETE FROM {table}")
    return shared_server


@pytest.fixture
def clock(monkeypatch):
    """Attempts see ten frames a second, however slow this machine is. `wait` adds seconds."""

    class Clock:
        now = None

        def wait(self, seconds):
            self.now += timedelta(seconds=seconds)

    def read_on_time(connection, attempt_id, door_id):
        if stored := read(connection, attempt_id, door_id):
            clock.now = clock.now if stored.frames else stored.now
            clock.wait(0.1)
        return stored and stored._replace(now=clock.now)

    clock, read = Clock(), attempts.read
    monkeypatch.setattr(attempts, "read", read_on_time)
    return clock
