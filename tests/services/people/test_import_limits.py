"""What a sheet says about consent and about ending access is never lost."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import LintelError
from app.services.people.importing import plans

ZONE = "Europe/Paris"


def plan(headings, *rows, **choices):
    lines = [f"id;name;{headings}", *(f"e1;One;{row}" for row in rows)]
    choices = plans.Choices(**{"consent": "written", "time_zone": ZONE, **choices})
    return plans.from_table("\n".join(lines).encode(), choices)


def entry(*table, **choices):
    (found,) = plan(*table, **choices).entries
    return found


def refusal(*table, **choices):
    made = plan(*table, **choices)
    assert made.entries == []
    return made.refusals[0].detail


@pytest.mark.parametrize(
    "cell",
    [
        *("No consent", "Opted out", "denied", "Nein", "no", "N/A", "?", "x", "consent"),
        *("not signed", "unsigned", "form sent", "written refusal", "yes?", "2026-01-01", "нет"),
    ],
)
def test_anything_but_a_known_yes_refuses_the_row_and_is_named(cell):
    assert repr(cell) in refusal("consent", cell)
    with pytest.raises(LintelError, match="no known yes"):
        plan("badge", "1", consent=cell)


@pytest.mark.parametrize("cell", ["Yes", "TRUE", "ja", "Signed form", "in writing", "Opted in"])
def test_a_known_yes_or_method_is_kept_as_written(cell):
    assert entry("consent", cell).consent == cell


@pytest.mark.parametrize(
    ("cell", "end"),
    [
        ("2030-12-31 5pm", "2030-12-31 17:00"),
        ("2030-12-31 17h", "2030-12-31 17:00"),
        ("31 Dec 2030 5 PM", "2030-12-31 17:00"),
        ("06/01/2027 00:00", "2027-01-07 00:00"),
        ("06/01/2027 12:00:00 AM", "2027-01-07 00:00"),
        ("2027-01-06T00:00:00.000", "2027-01-07 00:00"),
        ("Wed 2027-01-06", "2027-01-07 00:00"),
        ("2027-01-06 00:00Z", "2027-01-06 01:00"),
        ("2027-03-28", "2027-03-29 00:00"),  # the clocks change on that day
    ],
)
def test_an_end_is_its_time_or_else_the_end_of_its_day(cell, end):
    expected = datetime.fromisoformat(end).replace(tzinfo=ZoneInfo(ZONE))
    assert entry("valid_until", cell, dates="dmy").valid_until == expected


@given(
    st.dates(datetime(2000, 1, 1).date(), datetime(2090, 1, 1).date()),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
    st.sampled_from(["", " 00:00", " 0:00:00"]),
)
def test_both_days_are_included_however_they_are_written(day, style, midnight):
    cell = f"{day:{style}}{midnight}"
    found = entry("valid_from;valid_until", f"{cell};{cell}", dates="dmy")
    start = datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(ZONE))
    assert (found.valid_from, found.valid_until) == (start, start + timedelta(1))


@pytest.mark.parametrize("cell", ["2030-12-31 5pm EST", "2030-12-31 17:00 GMT+3", "46203"])
def test_an_unclear_end_refuses_the_row(cell):
    assert repr(cell) in refusal("valid_until", cell)


@pytest.mark.parametrize(
    ("heading", "cell", "active"),
    [
        ("Status", "Terminated", False),
        ("Employment Status", "In-active", False),
        ("Status", "Active", True),
        ("Active", "No", False),
        ("Suspended", "No", True),
        ("Suspended", "TRUE", False),
        ("Status;Active", "Active;0", False),
    ],
)
def test_a_status_is_read(heading, cell, active):
    assert entry(heading, cell).active is active


@pytest.mark.parametrize("cell", ["On notice", "T", "0"])
def test_an_unclear_status_refuses_the_row(cell):
    assert repr(cell) in refusal("Status", cell)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Contract ends", "46203"),
        ("ExpiresOn", "soon"),
        ("Koniec umowy", "30.06.2026"),
        ("Notes", "gone since 30 June 2026"),
        ("HR", "Resigned"),
        ("Redundant", "yes"),
        ("Biometric consent", "refused"),
    ],
)
def test_an_unknown_date_or_status_stops_the_import_until_it_is_named(heading, cell):
    with pytest.raises(LintelError, match=heading) as raised:
        plan(heading, cell)
    assert raised.value.code == "unmapped_columns"
    assert plan(heading, cell, columns={heading.upper(): "ignore"}).ignored_columns == [heading]


def test_a_column_without_a_heading_is_named_by_its_number():
    with pytest.raises(LintelError, match="'column 3'"):
        plan(";badge", "2020-01-01;7")
    assert entry(";badge", "2020-01-01;7", columns={"column 3": "valid_until"}).valid_until


def test_harmless_columns_are_only_listed():
    made = plan("Office;Gender;Phone;Expiry", "Paris 12;F;+33 1 23 45 67 89;")
    assert (len(made.entries), made.ignored_columns) == (1, ["Office", "Gender", "Phone", "Expiry"])


@pytest.mark.parametrize("columns", [{"Missing": "ignore"}, {"badge": "nonsense"}])
def test_a_mistyped_mapping_is_refused(columns):
    with pytest.raises(LintelError, match=r"missing|nonsense"):
        plan("badge", "7", columns=columns)


def test_the_earlier_of_two_ends_holds():
    assert entry("End date;Leaving date", "2030-01-01;2026-06-30").valid_until.year == 2026


def test_no_row_of_a_person_is_passed_over():
    assert entry("Status", "", "Terminated").active is False
    assert entry("End date", "", "2020-06-30").valid_until.year == 2020
    assert "another active" in refusal("Status", "Active", "Terminated")
    assert "Opted out" in refusal("consent", "yes", "Opted out")
    assert "no date" in refusal("End date", "soon", "")
