from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.client import problem
from tests.photos import palm


def listed(client, **query):
    page = client.http.get("/v1/people", params=query).raise_for_status().json()
    return [person["external_id"] for person in page["items"]], page["next_cursor"]


def test_a_person_is_created_read_changed_and_erased(client):
    created = client.add("e1", badges=["b2", "b1", "b1"])
    assert created.status_code == 201
    url = f"/v1/people/{created.json()['id']}"
    assert client.http.get(url).json() == created.json()
    assert created.json()["consent"]["method"] == "written"

    changed = client.http.patch(url, json={"name": "New", "badges": ["b2", "b3"]}).json()
    assert (changed["name"], changed["badges"], changed["active"]) == ("New", ["b2", "b3"], True)
    assert client.http.get(url).json() == changed

    assert client.http.delete(url).status_code == 204
    assert problem(client.http.get(url)) == (404, "person_not_found")


def test_external_ids_and_badges_are_unique(client):
    client.add("Zoë", badges=["b1"])
    other = f"/v1/people/{client.add('e2').json()['id']}"
    assert problem(client.add(" Zoe\u0308 ")) == (409, "external_id_taken")
    assert problem(client.add("e3", badges=["b1"])) == (409, "badge_taken")
    assert problem(client.http.patch(other, json={"badges": ["b1"]})) == (409, "badge_taken")
    assert listed(client)[0] == ["Zoë", "e2"]


def test_paging_visits_everybody_once(client):
    names = [f"e{number}/?" for number in range(7)]
    for name in reversed(names):
        client.add(name)
    seen, cursor = listed(client, limit=3)
    while cursor:
        page, cursor = listed(client, limit=3, cursor=cursor)
        seen += page
    assert seen == names


def test_search_ignores_case_and_takes_wildcards_literally(client):
    for name in ("ÉMILE", "100%", "1000", "a_b", "axb"):
        client.add(name)
    assert listed(client, search="émi")[0] == ["ÉMILE"]
    assert listed(client, search="0%")[0] == ["100%"]
    assert listed(client, search="a_")[0] == ["a_b"]
    assert listed(client, external_id="1000")[0] == ["1000"]
    assert len(listed(client, search="")[0]) == 5


@given(st.text(min_size=1, max_size=30))
def test_any_name_is_stored_and_found_or_refused(shared_server, name):
    response = shared_server.add(name, external_id=str(uuid4()))
    if response.is_error:
        assert problem(response) == (422, "invalid_request")
    else:
        assert response.json()["external_id"] in listed(shared_server, search=name, limit=500)[0]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"external_id": "e", "name": "n"}', "consent"),
        ('{"external_id": "e", "name": "a\\u0000b", "consent": {"method": "w"}}', "NUL"),
        ('{"external_id": "e", "name": "\\ud800", "consent": {"method": "w"}}', "name"),
        ('{"external_id": "e", "nmae": "n", "consent": {"method": "w"}}', "nmae"),
        ('{"external_id": ', "JSON"),
    ],
)
def test_a_bad_person_is_refused_with_the_cause(client, body, cause):
    headers = {"content-type": "application/json"}
    response = client.http.post("/v1/people", content=body, headers=headers)
    assert problem(response) == (422, "invalid_request")
    assert cause in response.json()["detail"]


def test_a_bad_cursor_is_refused(client):
    for cursor in ("x", "AA==", "é", "_w=="):
        assert problem(client.http.get("/v1/people", params={"cursor": cursor}))[0] == 422


def test_erasing_a_person_leaves_no_row(client):
    person = client.enrol("e1", badges=["b1"], palm=[palm(1)], cropped=True)
    client.http.delete(f"/v1/people/{person}")
    for table in ("people", "badges", "samples", "templates"):
        assert client.sql(f"SELECT * FROM {table}") == []
    assert client.identify(palm=[palm(1)], cropped=True)["candidates"] == []


def test_one_sample_can_be_erased(client):
    person = client.enrol("e1", palm=[palm(1)], cropped=True)
    (sample,) = client.samples(person, palm=[palm(2)], cropped=True).json()["samples"]
    wrong_owner = client.http.delete(f"/v1/people/{uuid4()}/samples/{sample['id']}")
    assert problem(wrong_owner) == (404, "sample_not_found")
    assert client.http.delete(f"/v1/people/{person}/samples/{sample['id']}").status_code == 204
    assert [client.who(palm=[palm(n, 1)], cropped=True) for n in (1, 2)] == ["e1", "no_match"]
