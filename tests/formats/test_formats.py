"""Each dump holds two people with two generated palms each, and was written by that release."""

import json
from uuid import uuid4
from zipfile import ZipFile

import cv2
import psycopg
import pytest

from app.services.operations import backups
from app.store import archive
from app.store.tables import Base
from scripts.formats import DUMPS, load_dump
from tests.client import eventually, relay
from tests.photos import encode, hand, palm
from tests.visitors import attempt

DUMP_NUMBERS = sorted(
    file.name.split(".")[0].removeprefix("format-") for file in DUMPS.glob("*.gz")
)


@pytest.mark.parametrize("dump", DUMP_NUMBERS)
def test_a_released_format_opens_whole_and_still_matches(start, dump):
    key = load_dump(dump, start.url)
    with start(encryption_key=key) as client:
        first, second = client.ok("GET", "people")["items"]
        assert (first["name"], first["badges"], first["consent"]["method"]) == (
            "Zoë",
            ["b1"],
            "written",
        )
        assert [(len(person["samples"]), person["active"]) for person in (first, second)] == [
            (2, True),
            (2, False),
        ]
        assert client.who(palm=[hand(1, 5)]) == "e1"
        assert (
            client.who(palm=[hand(3)]) == client.who(palm=[palm(2, 5)], cropped=True) == "no_match"
        )
        client.ok("PATCH", f"people/{second['id']}", active=True)
        assert client.who("/v1/verify", palm=[palm(2, 5)], cropped=True, badge="b2") == "e2"
        assert client.ok("GET", "audit")["intact"]


@pytest.mark.parametrize("dump", DUMP_NUMBERS)
def test_an_enrolled_photo_cannot_be_replayed_after_an_upgrade_and_webhooks_go_out(start, dump):
    key = load_dump(dump, start.url)
    with start(encryption_key=key) as client, relay() as (url, received):
        door_id, door = client.door(everyone=True, cropped=False)
        client.ok("POST", "webhooks", url=url, door_id=door_id)
        resized = cv2.resize(hand(1), (512, 512), interpolation=cv2.INTER_AREA)
        assert attempt(door, lambda _: hand(1))["access_reason"] == "replayed_photo"
        client.sql("DELETE FROM marks WHERE NOT enrolled")
        for copy in (hand(1), encode(resized, quality=70)):
            assert door.access(palm=[copy]) == "replayed_photo"
        assert door.access(palm=[hand(1, 5)]) == "allowed"
        assert json.loads(eventually(lambda: received)[0])["data"]["external_id"] == "e1"
        assert client.sql("SELECT DISTINCT has_photo_hash FROM samples") == [(dump != "1",)]


def test_doors_of_format_2_get_liveness_unless_they_are_cropped(start):
    key = load_dump("2", start.url)
    with psycopg.connect(start.url) as database:
        database.execute("DELETE FROM doors")
        database.execute("""
            INSERT INTO doors (id, name, mode, everyone, cropped, mirrored, matcher, rankings,
                max_failures, slowed_interval_s, max_claim_failures)
            SELECT gen_random_uuid(), cropped, 'identify', true, cropped, false, 'cosine', false,
                10, 3, 5 FROM unnest(ARRAY[false, true]) AS cropped""")
        for changes in ({"max_failures": 3}, {"max_failures": 3, "cropped": True}, None):
            database.execute(
                "INSERT INTO revocations VALUES (gen_random_uuid(), 1, 'doors', %s, NULL, %s)",
                [uuid4(), changes and json.dumps(changes)],
            )
    with start(encryption_key=key) as client:
        doors = client.ok("GET", "doors")["items"]
        assert [(door["cropped"], door["liveness"], door["risk_per_hour"]) for door in doors] == [
            (False, "challenge", 0.01),
            (True, "off", 0.01),
        ]
        assert client.sql("SELECT changes FROM revocations WHERE kind = 'doors' ORDER BY 1") == [
            ({"cropped": True, "liveness": "off"},),
            (None,),
        ]


def test_a_backup_of_format_2_is_restored_and_its_queue_works(start, tmp_path):
    key, file = load_dump("2", start.url), tmp_path / "backup"
    write_backup_as_it_is(start.url, file)
    with start(encryption_key=key) as client, relay() as (url, received):
        backups.restore(client.site, file, None, replace=True)
        client.ok("POST", "webhooks", url=url, types=["person.created"])
        client.add("e3")
        assert json.loads(eventually(lambda: received)[0])["data"]["external_id"] == "e3"
        assert client.sql("SELECT count(*) FROM samples WHERE has_photo_hash") == [(4,)]


def write_backup_as_it_is(url, file):
    """With the tables and columns of the database, and not those of today's code."""
    with psycopg.connect(url) as database, ZipFile(file, "w") as backup:
        tables = {}
        for table in Base.metadata.sorted_tables:
            if table.name not in archive.LEFT_OUT:
                columns = database.execute(f"TABLE {table.name} LIMIT 0").description
                names = [c.name for c in columns if (table.name, c.name) != archive.COUNTED]
                statement = f"COPY {table.name} ({', '.join(names)}) TO STDOUT"
                with database.cursor().copy(statement) as rows:
                    backup.writestr(table.name, b"".join(rows))
                tables[table.name] = names
        site = "SELECT uid, encode(key_fingerprint, 'hex'), now() FROM site"
        uid, fingerprint, now = database.execute(site).fetchone()
        manifest = archive.Manifest(
            format="2", site=uid, key_fingerprint=fingerprint, made_at=now, tables=tables
        )
        backup.writestr(archive.MANIFEST, manifest.model_dump_json())
