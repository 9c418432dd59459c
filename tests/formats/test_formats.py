"""Each dump holds two people with two generated palms each, and was written by that release."""

import pytest

from scripts.formats import DUMPS, load_dump
from tests.photos import hand, palm


@pytest.mark.parametrize("dump", sorted(file.name for file in DUMPS.glob("*.sql.gz")))
def test_a_released_format_opens_whole_and_still_matches(start, dump):
    key = load_dump(dump.removeprefix("format-").removesuffix(".sql.gz"), start.url)
    with start(encryption_key=key) as client:
        first, second = client.ok("GET", "people")["items"]
        assert (first["name"], first["badges"], first["consent"]["method"]) == (
            "Zoë",
            ["b1"],
            "written",
        )
        assert [(len(one["samples"]), one["active"]) for one in (first, second)] == [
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
