import re
import tempfile
from uuid import uuid4

import pytest

from app.api.bodies import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from tests.client import KEY, problem
from tests.photos import encode, palm

# Written out here, so that a route cannot be opened to a role by mistake. The rest are admins'.
READING = {"list_people", "get_person", "list_groups", "get_site"}
DOORS_ONLY = {"get_own_door", "start_attempt", "send_frame"}
ALLOWED = {
    "door": {"identify", "verify"} | DOORS_ONLY,
    "enroller": READING
    | {"identify", "verify", "check_photos", "create_person", "change_person", "give_consent"}
    | {"withdraw_consent", "add_samples", "get_sample_image", "erase_sample"}
    | {"plan_import", "import_person"},
    "auditor": READING
    | {"list_doors", "get_door", "list_keys", "list_events", "export_events", "verify_audit"}
    | {"get_traffic", "get_metrics"},
}


def calls(client):
    paths = client.http.get("/openapi.json").json()["paths"]
    return {
        operation["operationId"]: (verb, re.sub(r"{\w+}", str(uuid4()), path))
        for path in set(paths) - {"/healthz", "/readyz", "/v1/pairings"}
        for verb, operation in paths[path].items()
    }


@pytest.mark.parametrize(
    ("header", "code"), [("", "missing_key"), (KEY, "missing_key"), ("Bearer no", "invalid_key")]
)
def test_every_route_needs_a_key(client, header, code):
    assert len(calls(client)) >= 40
    for verb, url in calls(client).values():
        response = client.http.request(verb, url, content=b"{", headers={"Authorization": header})
        assert problem(response) == (401, code)


@pytest.mark.parametrize("role", ["admin", *ALLOWED])
def test_every_route_admits_exactly_its_roles(client, role):
    headers = (client.door()[1] if role == "door" else client.role(role)).headers
    statuses = {
        name: client.http.request(verb, url, headers=headers).status_code
        for name, (verb, url) in calls(client).items()
    }
    assert max(statuses.values()) < 500
    admitted = {name for name, status in statuses.items() if status not in (401, 403)}
    assert admitted == ALLOWED.get(role, set(statuses) - DOORS_ONLY)


def test_health_needs_no_key_and_names_the_device(client):
    anonymous = {"Authorization": ""}
    assert client.http.get("/healthz", headers=anonymous).status_code == 200
    assert client.http.get("/readyz", headers=anonymous).json()["device"] == str(
        client.models.runtime.device
    )


def test_an_oversized_request_is_refused_with_or_without_a_length(client):
    json = {"content-type": "application/json"}
    for content in (b" " * (MAX_JSON_BYTES + 1), iter([b" " * MAX_JSON_BYTES, b"{}"])):
        response = client.http.post("/v1/people", content=content, headers=json)
        assert problem(response) == (413, "request_too_large")
    response = client.send("/v1/identify", palm=[bytes(MAX_UPLOAD_BYTES)])
    assert problem(response) == (413, "request_too_large")


def test_a_large_photo_never_touches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    assert client.who(palm=[encode(palm(1)) + bytes(3 * 2**20)], cropped=True) == "no_match"


@pytest.mark.parametrize(
    ("form", "code"),
    [
        ({"cropped": True}, "no_photo"),
        ({"palm": [b"x"] * 11}, "too_many_photos"),
        ({"palm": [b""]}, "unreadable_image"),
        ({"palm": [b"x"], "matcher": "nearest"}, "invalid_request"),
        ({"palm": [b"x"], "croped": True}, "invalid_request"),
    ],
)
def test_a_bad_form_is_refused(client, form, code):
    assert problem(client.send("/v1/identify", **form)) == (422, code)


def test_an_unknown_route_is_a_problem_document_too(client):
    assert problem(client.http.get("/v1/nothing")) == (404, "not_found")
