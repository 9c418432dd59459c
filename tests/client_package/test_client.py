"""The Python client and the commands built on it, against `lintel demo`."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from lintel_client import Conflict, Lintel, NotAllowed, Unavailable, UnusablePhoto
from scripts.command import launched, run, succeed
from tests.photos import encode, hand

README = Path(__file__).parents[2] / "README.md"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    photos = tmp_path_factory.mktemp("photos")
    elsewhere = {"LINTEL_DATABASE_URL": "postgresql://a-real-site.invalid/"}  # must not be used
    with launched("demo", "--port=0", f"--photos={photos}", **elsewhere) as running:
        running.photos, running.door_key = photos, running.told("The demo door's key")
        yield running


def test_the_client_imports_nothing_heavy():
    check = (
        "import sys, lintel_client; sys.exit(bool({'torch', 'numpy', 'app'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_demos_people_are_marked_as_synthetic_and_its_photos_work(demo):
    with Lintel(demo.url, demo.door_key) as lintel:
        names = ("person-1-a", "person-8-a", "stranger-9-a")
        answers = [lintel.identify(palm=demo.photos / f"synthetic-{name}.jpg") for name in names]
    assert [answer["access_reason"] for answer in answers] == ["allowed", "no_access", "no_match"]
    assert answers[0]["person"]["name"] == "Synthetic person 1"


def test_the_readmes_python_example_leads_to_a_match(demo, tmp_path, monkeypatch, capsys):
    for name, shot in (("palm1.jpg", 0), ("palm2.jpg", 1)):
        (tmp_path / name).write_bytes(encode(hand(20, shot)))
    (script,) = re.findall(r"```python\n(.*?)```", README.read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    exec(script.replace("http://127.0.0.1:8000", demo.url).replace("lintel_...", demo.key), {})
    assert capsys.readouterr().out == "match\n"


def test_errors_have_types_and_codes(demo):
    with Lintel(demo.url, demo.key) as lintel, Lintel(demo.url, "wrong") as stranger:
        for call, kind, code in [
            (lambda: lintel.identify(palm=b"?"), UnusablePhoto, "unreadable_image"),
            (
                lambda: lintel.create_person("synthetic-1", "N", "written"),
                Conflict,
                "external_id_taken",
            ),
            (stranger.doors, NotAllowed, "invalid_key"),
        ]:
            with pytest.raises(kind) as caught:
                call()
            assert caught.value.code == code


def test_a_lost_answer_is_retried_for_a_creation_but_never_for_a_decision(demo, monkeypatch):
    real, sent = httpx.Client.request, []

    def losing_the_first_answer(self, method, path, **request):
        response = real(self, method, path, **request)
        sent.append(path)
        if sent.count(path) == 1:
            raise httpx.ReadTimeout("lost")
        return response

    monkeypatch.setattr(httpx.Client, "request", losing_the_first_answer)
    with Lintel(demo.url, demo.key) as lintel:
        person = lintel.create_person("retried", "N", "written")
        samples = lintel.enrol(person["id"], palm=encode(hand(21)))
        assert lintel.find_person("retried")["samples"] == samples
        with pytest.raises(Unavailable):
            lintel.identify(palm=encode(hand(21, 1)))
    assert (len(samples), sent.count("/v1/identify")) == (1, 1)


def test_the_commands_give_tables_or_json_and_say_no_by_their_status(demo):
    site, name = {"LINTEL_URL": demo.url, "LINTEL_KEY": demo.key}, "[bold]O'Neil :key: Ω"
    first, second = (demo.photos / f"synthetic-stranger-10-{letter}.jpg" for letter in "ab")
    assert run("identify", "--palm", second, **site).returncode == 3
    succeed(
        "enrol", "a/b", f"--name={name}", "--consent=written", "--badge=7", "--palm", first, **site
    )
    assert name in succeed("identify", "--palm", second, **site)
    answer = json.loads(succeed("verify", "--badge=7", "--palm", second, "--json", **site))
    assert answer["person"]["external_id"] == "a/b"
    assert re.search(rf"a/b +{re.escape(name)} +yes +7", succeed("people", "list", "neil", **site))
    assert json.loads(succeed("doors", "list", "--json", **site))[0]["name"] == "Demo door"
    assert run("people", "show", "nobody", **site).stderr == "lintel: Nobody has the id 'nobody'.\n"
