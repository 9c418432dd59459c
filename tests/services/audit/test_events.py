import csv
import io
import json
import logging
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from standardwebhooks import Webhook

from app.services.audit import integrity
from tests.client import KEY, eventually, problem
from tests.photos import palm


@pytest.fixture
def logged(start):
    with start() as client:
        for number in range(5):
            client.add(f"e{number}")
        yield client


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        ("UPDATE events SET data = '{}' WHERE seq = 4", "Event 4 was altered"),
        ("UPDATE events SET at = at + interval '1 ms' WHERE seq = 4", "Event 4 was altered"),
        ("UPDATE events SET person_id = NULL WHERE seq = 5", "Event 5 was altered"),
        ("DELETE FROM events WHERE seq = 4", "Event 4 is missing"),
        ("DELETE FROM events WHERE seq = 1", "Event 1 is missing"),
        ("DELETE FROM events WHERE seq > 6", "cut off"),
        (
            """WITH cut AS (DELETE FROM events WHERE seq < 3 RETURNING seq, mac)
            UPDATE events SET type = 'events.pruned', data = (SELECT json_build_object(
                'through', 2, 'mac', encode(mac, 'hex')) FROM cut WHERE seq = 2) WHERE seq = 8""",
            "Event 8 was altered",
        ),
    ],
)
def test_tampering_is_found(logged, tampering, fault):
    assert logged.ok("GET", "audit")["intact"]
    logged.sql(tampering)
    assert fault in logged.ok("GET", "audit")["fault"]


def test_an_end_that_was_cut_off_neatly_is_found_with_a_saved_head(logged):
    head = logged.ok("GET", "audit")["head"]
    logged.sql("DELETE FROM events WHERE seq > 6")
    logged.sql("UPDATE site SET head_seq = 6, head_mac = (SELECT mac FROM events WHERE seq = 6)")
    assert logged.ok("GET", "audit")["intact"]
    assert "cut off" in logged.ok("GET", f"audit?head={head}")["fault"]
    for name in "abc":
        logged.add(name)
    assert "not the one" in logged.ok("GET", f"audit?head={head}")["fault"]


def test_the_chain_survives_retention_which_stops_at_damage(logged):
    def prune():
        with logged.site.transaction() as transaction:
            return integrity.prune_log(transaction, datetime.now(UTC) + timedelta(1))

    head = logged.ok("GET", "audit")["head"]
    assert [prune(), prune()] == [8, 1]
    assert logged.ok("GET", f"audit?head={head}")["intact"]
    logged.add("later")
    logged.sql("UPDATE events SET outcome = 'x' WHERE type = 'person.created'")
    assert prune() == 1
    assert "altered" in logged.ok("GET", "audit")["fault"]


def test_events_are_filtered_paged_and_exported_as_text(client):
    since = datetime.now(UTC).isoformat()
    person = client.enrol("=1+1", palm=[palm(1)], cropped=True)
    door_id, door = client.door(everyone=True, name="@door")
    for who, shot in ((1, 1), (2, 1), (1, 2)):
        door.access(palm=[palm(who, shot)])
    query = {"door_id": door_id, "type": "access.granted", "limit": 1}
    first = client.http.get("/v1/events", params=query).json()
    second = client.http.get("/v1/events", params=query | {"cursor": first["next_cursor"]}).json()
    assert [page["items"][0]["person_id"] for page in (first, second)] == [person, person]
    assert second["next_cursor"] is None
    assert len(client.events(since=since)) == 7
    assert client.events(until=since, person_id=person) == []
    exported = client.http.get("/v1/events.csv", params={"since": since, "outcome": "allowed"})
    rows = list(csv.DictReader(io.StringIO(exported.content.decode("utf-8-sig"))))
    assert [(row["person_name"], row["door_name"]) for row in rows] == [("'=1+1", "'@door")] * 2


def test_a_decision_that_cannot_be_recorded_opens_nothing(start):
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        door = client.door(everyone=True)[1]
        client.sql("""CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE disk_full; END'""")
        client.sql("CREATE TRIGGER fails BEFORE INSERT ON events EXECUTE FUNCTION full_disk()")
        assert door.access(palm=[palm(1, 1)]) == "database_unavailable"
        assert problem(client.http.get("/readyz")) == (503, "database_unavailable")
        client.sql("DROP TRIGGER fails ON events")
        assert door.access(palm=[palm(1, 1)]) == "allowed"


def test_a_webhook_is_signed_and_retried_and_keeps_the_time_of_its_event(client):
    received = []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(
                (self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
            )
            self.send_response(500 if len(received) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Relay) as relay:
        Thread(target=relay.serve_forever, daemon=True).start()
        client.enrol("e1", palm=[palm(1)], cropped=True)
        (door_id, door), (_, other) = client.door(everyone=True), client.door(everyone=True)
        url = f"http://127.0.0.1:{relay.server_port}/open"
        secret = client.ok("POST", "webhooks", url=url, door_id=door_id)["secret"]
        other.access(palm=[palm(1, 1)])
        door.access(palm=[palm(2)])
        door.access(palm=[palm(1, 2)])
        eventually(lambda: client.ok("GET", "webhooks")["items"][0]["last_result"] == "HTTP 204")
        relay.shutdown()
    first, second = (Webhook(secret).verify(*delivery) for delivery in received)
    assert first == second
    assert (first["type"], first["data"]["external_id"]) == ("access.granted", "e1")
    assert first["timestamp"] == client.events()[0]["at"]
    assert len({headers["webhook-id"] for _, headers in received}) == 1


def test_metrics_traffic_and_logs_tell_what_happened_but_not_to_whom(start, caplog):
    caplog.set_level(logging.INFO, "app")
    with start() as client:
        client.enrol("Zq81x", palm=[palm(1)], cropped=True)
        door = client.door(everyone=True)[1]
        for photo in (palm(1, 1), palm(2), b"no photo"):
            door.access(palm=[photo])
        answer = client.http.get(
            "/v1/people?search=Zq81x", headers={"x-request-id": "from-a-proxy"}
        )
        metrics, traffic = client.http.get("/metrics").text, client.ok("GET", "site/traffic")
    assert answer.headers["x-request-id"] == "from-a-proxy"
    assert 'lintel_decisions_total{decision="match",reason="allowed"} 1.0' in metrics
    assert 'lintel_refusals_total{code="unreadable_image"} 1.0' in metrics
    assert 'lintel_stage_seconds_count{stage="commit"} 2.0' in metrics
    assert 'lintel_queue_depth{queue="photos"} 0.0' in metrics
    assert traffic["refusals"] == {"no_match": 1, "unreadable_image": 1}
    assert sum(hour["accepted"] for hour in traffic["hours"]) == 1
    logged = json.dumps(
        [vars(record) for record in caplog.records if record.name.startswith("app")], default=str
    )
    assert '"route": "/v1/identify"' in logged
    assert not any(secret in logged for secret in ("Zq81x", KEY, door.key))
