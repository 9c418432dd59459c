"""A site's life, through the real commands and over HTTP."""

import json

from scripts.command import run, server, succeed
from tests.client import connected
from tests.photos import encode, hand


def test_a_site_from_import_to_a_new_database_key_and_version(tmp_path, new_database):
    first, second, backup = tmp_path / "first", tmp_path / "second", tmp_path / "site.backup"
    table = ["Employee ID;Name;Badge;Groups;Palm"]
    for n in range(5):
        (tmp_path / f"{n}.jpg").write_bytes(encode(hand(n)))
        table.append(f"e{n};Person {n};b{n};{'Staff' if n else ''};{n}.jpg")
    (tmp_path / "staff.csv").write_text("\r\n".join([*table, "e9;Nobody;;;missing.jpg"]), "utf-16")

    def reasons(running, shot):
        reader = connected(running, door["key"])
        return [reader.access(palm=[hand(n, shot)]) for n in range(6)]

    expected = ["no_access", "no_match", "no_match", "allowed", "allowed", "no_match"]
    with server(first) as running:
        remote = {"LINTEL_URL": running.url, "LINTEL_KEY": running.key}
        door = json.loads(succeed("doors", "add", "Front", "--mode=identify", "--json", **remote))
        connected(running).ok("PATCH", f"doors/{door['id']}", liveness="off")
        succeed("site", "--time-zone=Europe/Paris", **remote)
        always = "mon,tue,wed,thu,fri,sat,sun=00:00-24:00"
        succeed("groups", "set", "Staff", "--door=Front", f"--hours={always}", **remote)
        imported = run("import", tmp_path / "staff.csv", "--consent=written", "--data-dir", first)
        assert imported.returncode == 3
        assert "line 7, e9, missing.jpg" in imported.stdout
        assert reasons(running, 1) == ["no_access", *["allowed"] * 4, "no_match"]
        succeed("people", "set", "e1", "--suspended", **remote)
        succeed("people", "erase", "e2", "--yes", **remote)
        assert reasons(running, 2) == expected
        assert "Person 3" in succeed("events", "--type=access.granted", "--door=Front", **remote)
        assert "not in this backup" in succeed("backup", backup, "--data-dir", first)
        head = connected(running).ok("GET", "events?type=access.denied")["items"][0]["seq"]
    assert not (first / "postgres" / "postmaster.pid").exists()

    site = {"LINTEL_DATABASE_URL": new_database(), "LINTEL_DATA_DIR": str(second)}
    assert "is back" in succeed("restore", backup, "--key-file", first / "encryption.key", **site)
    with server(second, **site) as running:
        assert reasons(running, 3) == expected
        admin = connected(running, remote["LINTEL_KEY"])
        before = admin.http.get("/readyz").json()["pipelines"]
        succeed("keys", "rotate", **site)
        assert (second / "encryption.key").read_text() != (first / "encryption.key").read_text()
        assert reasons(running, 4) == expected
        succeed("reembed", **site, LINTEL_PALM_METHOD="default:shortlist=training-free")
        assert admin.http.get("/readyz").json()["pipelines"] != before
        assert reasons(running, 5) == expected
        assert admin.ok("GET", "audit")["events"] > head
        assert "intact" in succeed("audit", "verify", **site)
        findings = succeed("doctor", **site)
        assert "FAULT" not in findings
        assert "WARN  door Front: liveness is off" in findings
