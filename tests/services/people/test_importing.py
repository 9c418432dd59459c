import json
from datetime import UTC, datetime

import pytest

from app.errors import LintelError, NotFound
from app.services.callers import SYSTEM
from app.services.people.importing import plans
from app.services.people.importing.importer import Importer
from tests.client import problem
from tests.photos import encode, palm

CHOICES = plans.Choices(consent="written", time_zone="Europe/Paris")
CLEAN = "external_id,name,badges,valid_until,palm\n007,Zoë O'Neil,0042,2030-12-31,a/1.jpg\n"


def entries(data, **choices):
    plan = plans.from_table(data, plans.Choices(**vars(CHOICES) | choices))
    assert not plan.refusals
    return [entry.model_dump(exclude={"line"}) for entry in plan.entries]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";") + ";;;;\n\n").encode(),
        ("Staff list, March\n\n" + CLEAN.replace(",", " , ").replace("\n", ",\r")).encode(),
        CLEAN.replace("007", '"=""007"""')
        .replace("0042", "'0042")
        .replace("ë ", "e\u0308\xa0")
        .encode(),
        CLEAN.replace("2030-12-31", "31/12/2030").replace("a/1", "a\\1").encode(),
        "Employee No.,First name,Surname,Card,End date,Palm 1,Palm 2,Office\n"
        "007,Zoë,O'Neil,0042,31 Dec 2030,a/1.jpg,N/A,Paris".encode(),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(data):
    (entry,) = entries(data)
    assert [entry] == entries(CLEAN.encode())
    assert (entry["external_id"], entry["name"], entry["badges"]) == ("007", "Zoë O'Neil", ["0042"])
    assert entry["valid_until"] == datetime(2030, 12, 31, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2030-12-31", "01/02/2030", "several dates"),
        ("2030-12-31", "March", "several dates"),
        ("2030-12-31", "soon", "no date"),
        ("0042", "1.23E+11", "spreadsheet"),
        ("Zoë O'Neil", "O'Neil, Zoë", "more cells"),
        ("Zoë O'Neil", "", "name"),
        ("a/1.jpg\n", "a/1.jpg\n007,Another,,,\n", "another name"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_cause(old, new, cause):
    (refusal,) = plans.from_table(CLEAN.replace(old, new).encode(), CHOICES).refusals
    assert cause in refusal.detail
    assert refusal.line in (2, 3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "windows-1252"),
        (b"PK\x03\x04", "workbook"),
        (CLEAN.partition("\n")[2].encode(), "headings"),
        (CLEAN.replace("badges", "ID").encode(), "Rename one"),
        (CLEAN.replace("Zoë", '"Zoë').encode(), "quotation mark"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(LintelError, match=cause):
        plans.from_table(data, CHOICES)


def test_what_is_ambiguous_can_be_said():
    assert entries(CLEAN.encode("cp1252"), encoding="windows-1252") == entries(CLEAN.encode())
    february = CLEAN.replace("2030-12-31", "01/02/2030").encode()
    assert [entries(february, dates=order)[0]["valid_until"].month for order in ("dmy", "mdy")] == [
        2,
        1,
    ]


FILES = {
    "1": palm(1),
    "1b": palm(1, 1),
    "2": palm(2),
    "3": palm(3),
    "copy": palm(1, 2),
    "bad": b"?",
}
TABLE = b"""id,name,badge,groups,palm
e1,One,b1,Staff,1;1b;bad
e2,Two,b2,,2;missing
e3,Three,b1,,3
e4,Four,,,copy
e5,Five,,Nobody,
"""


def run(client, table=TABLE, dry_run=False):
    def read(source):
        if (photo := FILES.get(source.path)) is None:
            raise NotFound("photo_not_found", "Missing.")
        return photo if isinstance(photo, bytes) else encode(photo)

    importer = Importer(client.site, SYSTEM, cropped=True, dry_run=dry_run)
    results = importer.run(plans.from_table(table, CHOICES).entries, read)
    return [
        (result.person, result.samples_added, *(r.code for r in result.refusals))
        for result in results
    ]


def test_a_dry_run_foretells_the_import_and_a_repeat_adds_nothing(client):
    client.ok("POST", "groups", name="Staff")
    refused = [
        ("refused", 0, "badge_taken"),
        ("refused", 0, "duplicate_biometric", "no_usable_photo"),
        ("refused", 0, "group_not_found"),
    ]
    foretold = run(client, dry_run=True)
    assert client.sql("TABLE people") == []
    first = [("created", 2, "unreadable_image"), ("created", 1, "photo_not_found")]
    assert run(client) == foretold == first + refused
    again = [("existing", 0, "unreadable_image"), ("existing", 0, "photo_not_found")]
    assert run(client) == again + refused
    assert client.who("/v1/verify", palm=[palm(1, 3)], cropped=True, badge="b1") == "e1"


def test_a_repeat_brings_back_nothing_that_was_taken_away(client):
    client.ok("POST", "groups", name="Staff")
    table = b"id,name,badge,groups,palm\ne1,One,b1,Staff,1\ne2,Two,,,2\n"
    run(client, table)
    one, two = client.ok("GET", "people")["items"]
    client.ok("DELETE", f"people/{one['id']}/samples/{one['samples'][0]['id']}")
    stripped = client.ok("PATCH", f"people/{one['id']}", badges=[], groups=[])
    client.ok("DELETE", f"people/{two['id']}")
    assert run(client, table) == [("existing", 0, "erased_before"), ("refused", 0, "erased_before")]
    assert client.ok("GET", "people")["items"] == [stripped]
    assert run(client, b"id,name,palm\ne1,Other,3") == [("refused", 0, "name_differs")]
    assert run(client, b"id,name,badge\ne1,One,new") == [("existing", 0)]
    assert client.ok("GET", f"people/{one['id']}")["badges"] == ["new"]


def test_an_enroller_imports_a_folder_over_http(client):
    headers, listing = client.role("enroller").headers, "e1/left/1.jpg\ne1/.DS_Store\nstray.jpg\n"
    form = {"files": {"listing": listing.encode()}, "data": {"consent": "written"}}
    plan = client.http.post("/v1/import/plan", headers=headers, **form).json()
    assert (len(plan["entries"]), len(plan["refusals"])) == (1, 1)
    data = {"entry": json.dumps(plan["entries"][0]), "cropped": True}
    form = {"files": {"photos": encode(palm(1))}, "data": data}
    result = client.http.post("/v1/import/person", headers=headers, **form).json()
    assert result == {"person": "created", "limited": False, "samples_added": 1, "refusals": []}
    assert client.ok("GET", "people")["items"][0]["samples"][0]["hand"] == "left"


def test_the_order_of_a_date_is_taken_from_the_table_where_that_shows_it():
    february = CLEAN.replace("2030-12-31", "01/02/2030").encode()
    for table in (february + b"008,Another,,25/12/2030,\n", february.replace(b"/02/", b".02.")):
        assert entries(table)[0] == entries(february, dates="dmy")[0]


def test_an_end_in_the_year_9999_is_no_end():
    assert entries(CLEAN.replace("2030", "9999").encode())[0]["valid_until"] is None


def test_a_sheet_ends_access_of_people_who_are_there_and_never_extends_it(client):
    client.ok("PATCH", "site", time_zone="Europe/Paris")
    door = client.door(everyone=True)[1]
    run(client, b"id,name,palm\ne1,One,1\ne2,Two,2\n")
    sheet = "id,name,Leaving date,Status,palm\ne1,One,{},,\ne2,Two,,{},\ne3,Three,,Terminated,3\n"
    for shot, cells in enumerate([("2020-06-30", "Terminated"), ("2099-01-01", "Active")], 1):
        run(client, sheet.format(*cells).encode())
        reasons = [door.access(palm=[palm(number, shot + 4)]) for number in (1, 2, 3)]
        assert reasons == ["expired", "no_match", "no_match"]


def test_a_sheet_moves_a_start_later_and_ends_somebody_who_never_began(client):
    run(client, b"id,name\ne1,One")
    run(client, b"id,name,Start date\ne1,One,2098-01-01")
    assert client.ok("GET", "people")["items"][0]["valid_from"].startswith("2097-12-31")
    assert run(client, b"id,name,End date\ne1,One,2020-01-01") == [("existing", 0)]
    assert client.ok("GET", "people")["items"][0]["valid_until"].startswith("2020-01-01")


def test_over_http_an_unknown_date_waits_for_its_meaning_and_consent_is_checked(client):
    def plan(**columns):
        data = {"consent": "written", "columns": json.dumps(columns)}
        table = b"id,name,Gone,Born\ne1,One,2020-01-01T12:00Z,1980-01-01"
        return client.http.post("/v1/import/plan", files={"table": table}, data=data)

    assert problem(plan()) == (422, "unmapped_columns")
    assert plan(Gone="valid_until").json()["columns"] == ["Born"]
    (entry,) = plan(Gone="valid_until", Born="ignore").json()["entries"]
    assert entry["valid_until"] == "2020-01-01T12:00:00Z"
    refusing = {"entry": (None, json.dumps(entry | {"consent": "Opted out"}))}
    assert "Opted out" in client.http.post("/v1/import/person", files=refusing).json()["detail"]
