import base64
import subprocess
from datetime import UTC, datetime, timedelta

from app.biometrics.image import decode
from app.services.operations.retention import apply_retention
from app.store.postgres_binaries import find_binaries
from tests.client import eventually, problem
from tests.photos import palm

SECRETS = {"external_id": "id-Zq81x", "name": "Name-Zq82x", "badges": ["badge-Zq83x", "old-Zq84x"]}


def test_withdrawing_consent_erases_the_samples_until_it_is_given_again(client):
    person, photo = client.enrol("e1", palm=[palm(1)], cropped=True), {"palm": [palm(1, 1)]}
    client.ok("DELETE", f"people/{person}/consent")
    assert client.ok("GET", f"people/{person}")["consent"]["withdrawn_at"]
    assert [client.sql(f"TABLE {name}") for name in ("samples", "templates", "marks")] == [[]] * 3
    assert problem(client.samples(person, **photo, cropped=True)) == (409, "consent_withdrawn")
    client.ok("PUT", f"people/{person}/consent", method="spoken")
    assert client.samples(person, **photo, cropped=True).status_code == 201


def test_an_export_holds_the_person_their_regions_and_their_events_alone(client):
    person = client.enrol("e1", palm=[palm(1)], cropped=True)
    client.enrol("e2", palm=[palm(2)], cropped=True)
    client.door(everyone=True)[1].access(palm=[palm(1, 1)])
    export = client.ok("GET", f"people/{person}/export")
    (image,) = export["images"].values()
    assert abs(decode(base64.b64decode(image)).astype(int) - palm(1)).mean() < 3
    kinds = [event["type"] for event in export["events"]]
    assert kinds == ["access.granted", "samples.added", "person.created"]
    assert client.events()[0]["type"] == "person.exported"


def test_after_erasure_a_dump_holds_nothing_of_the_person(start):
    def dump():
        command = [find_binaries(None) / "pg_dump", "--exclude-table-data=pipelines", start.url]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    with start() as client:
        client.ok("POST", "webhooks", url="http://127.0.0.1:9/", types=["access.granted"])
        person = client.ok("POST", "people", **SECRETS, consent={"method": "form-Zq85x"})["id"]
        client.samples(person, palm=[palm(1)], cropped=True)
        door = client.door("badge_and_biometric", everyone=True)[1]
        client.ok("PATCH", f"people/{person}", name="New-Zq86x", badges=["badge-Zq83x"])
        for shot, badge in enumerate(SECRETS["badges"], 1):
            door.access("/v1/verify", palm=[palm(1, shot)], badge=badge)
        (stored,) = client.sql(
            """SELECT encode(region, 'hex'), encode(detail, 'hex'), vector::text,
            encode(signs, 'hex'), encode(mark, 'hex')
            FROM samples, templates, sketches, marks WHERE enrolled"""
        )
        traces = ["Zq8", *(value[:64] for value in stored)]
        before = dump()
        client.ok("DELETE", f"people/{person}")
        after = dump()
        assert [trace in before for trace in traces] == [True] * 6
        assert [trace in after for trace in traces] == [False] * 6
        assert "Zq8" not in client.call("GET", "events.csv").text
        assert client.ok("GET", "audit")["intact"]


def test_retention_erases_past_visitors_and_nobody_else(client):
    def ago(days):
        return (datetime.now(UTC) - timedelta(days)).isoformat()

    client.add("gone", visitor=True, valid_until=ago(31))
    client.add("recent", visitor=True, valid_until=ago(29))
    client.add("undated", visitor=True)
    client.add("staff", valid_until=ago(400))
    apply_retention(client.site)
    left = [person["external_id"] for person in client.ok("GET", "people")["items"]]
    assert left == ["recent", "staff", "undated"]
    assert client.events()[0]["data"] == {"why": "retention"}


def test_retention_runs_by_itself(start):
    with start() as client:
        client.add("gone", visitor=True, valid_until="2020-01-01T00:00Z")
        client.sql("DELETE FROM procrastinate_periodic_defers")
    with start() as client:
        eventually(lambda: not client.sql("TABLE people"))
