import zipfile

import pytest

from app.biometrics.region import Modality
from app.errors import LintelError
from app.services.callers import SYSTEM
from app.services.gallery import calibration as site_calibration
from app.services.gallery.schemas import SiteFit
from app.services.operations import backups
from app.services.site import Site
from app.settings import Settings
from app.store import rekeying
from app.store.sessions import open_database
from tests.photos import face, palm
from tests.scores import plain


def restore_into(url, folder, file, key_file=None, replace=False):
    settings = Settings(database_url=url, data_dir=folder)
    with open_database(settings) as engine:
        return backups.restore(Site(settings, engine), file, key_file, replace=replace)


def test_restoring_over_a_site_brings_back_what_was_lost_but_not_what_was_taken_away(
    start, tmp_path
):
    with start() as client:
        door_id, door = client.door("badge_and_biometric")
        open_id, open_door = client.door(everyone=True)
        group = client.ok("POST", "groups", name="Staff", doors=[door_id])["id"]
        ids = [client.enrol(f"e{n}", [f"b{n}"], palm=[palm(n)], cropped=True) for n in range(6)]
        for person_id in ids:
            client.ok("PATCH", f"people/{person_id}", groups=[group])
        auditor = client.ok("POST", "keys", name="A", role="auditor")
        backups.back_up(client.site, tmp_path / "backup")

        client.sql(f"DELETE FROM people WHERE id = '{ids[0]}'")  # the accident
        client.ok("DELETE", f"people/{ids[1]}")
        client.ok("DELETE", f"people/{ids[2]}/consent")
        client.ok("PATCH", f"people/{ids[3]}", active=False, valid_until="2030-01-01T00:00Z")
        client.ok("PATCH", f"people/{ids[4]}", badges=[])
        client.ok("PATCH", f"people/{ids[5]}", groups=[])
        client.ok("PATCH", f"doors/{open_id}", everyone=False)
        client.ok("DELETE", f"keys/{auditor['id']}")
        backups.rotate_encryption_key(client.site)
        head = client.ok("GET", "audit")["head"]

        with pytest.raises(LintelError, match="--replace"):
            restore_into(start.url, tmp_path, tmp_path / "backup")
        assert restore_into(start.url, tmp_path, tmp_path / "backup", replace=True).reapplied == 7
        reasons = [door.access("/v1/verify", palm=[palm(n, 1)], badge=f"b{n}") for n in range(6)]
        assert reasons == ["allowed", "no_match", "no_match", "no_match", "no_match", "no_access"]
        assert open_door.access(palm=[palm(0, 2)]) == "no_access"
        assert client.holding(auditor["key"]).call("GET", "people").status_code == 401
        assert client.sql("SELECT count(*) FROM samples") == [(4,)]
        assert client.ok("GET", f"audit?head={head}")["intact"]


def test_a_backup_holds_no_key_and_a_failed_restore_changes_nothing(start, new_database, tmp_path):
    file, elsewhere = tmp_path / "backup", tmp_path / "elsewhere"
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        backups.back_up(client.site, file)
        with zipfile.ZipFile(file) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
            middle = archive.getinfo("samples").header_offset + 5000
        assert (tmp_path / "encryption.key").read_bytes().strip() not in content
        assert b"key is not in this backup" in content
        with pytest.raises(LintelError, match="--key-file"):
            restore_into(new_database(), elsewhere, file)
        assert not elsewhere.exists()
        whole = file.read_bytes()
        for damaged in (whole[:-100], whole[:middle] + bytes(8) + whole[middle + 8 :]):
            file.write_bytes(damaged)
            with pytest.raises(LintelError, match="damaged"):
                restore_into(start.url, tmp_path, file, replace=True)
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"


def test_a_backup_goes_into_a_new_site_that_has_made_a_key_of_its_own(
    start, new_database, tmp_path
):
    with start() as client:
        client.enrol("e1", periocular=[face(0)])
        backups.back_up(client.site, tmp_path / "backup")
    url, folder = new_database(), tmp_path / "new"
    with start(database_url=url, data_dir=folder) as client:
        restored = restore_into(url, folder, tmp_path / "backup", tmp_path / "encryption.key")
        assert restored.reapplied is None
        assert client.who(periocular=[face(0, 1)]) == "e1"
        assert client.ok("GET", "audit")["intact"]


def test_doors_work_during_a_rotation_and_the_old_key_is_useless_after(
    start, tmp_path, monkeypatch
):
    during = []

    def rekey_and_try(*arguments):
        count = rekeying.rekey_gallery(*arguments)
        during.append(door.access(palm=[palm(1, 1)]))
        return count

    monkeypatch.setattr(backups, "rekey_gallery", rekey_and_try)
    with start() as client, start() as other:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        door = other.holding(client.door(everyone=True)[1].key)
        old, before = (tmp_path / "encryption.key").read_text(), client.sql("TABLE sketches")
        backups.rotate_encryption_key(client.site)
        assert client.sql("TABLE sketches") != before
        assert [*during, door.access(palm=[palm(1, 2)])] == ["allowed", "allowed"]
        assert door.access(palm=[palm(1, 1)]) == "replayed_photo"
        assert other.ok("GET", "audit")["intact"]
    with pytest.raises(LintelError, match="not the key"), start(encryption_key=old):
        pass


def test_a_key_from_the_environment_is_rotated_to_the_next_one_there(start):
    with start(encryption_key="a" * 32) as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        with pytest.raises(LintelError, match="LINTEL_NEXT_ENCRYPTION_KEY"):
            backups.rotate_encryption_key(client.site)
    with start(encryption_key="a" * 32, next_encryption_key="b" * 32) as client:
        backups.rotate_encryption_key(client.site)
    with start(encryption_key="b" * 32) as client:
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"


def test_restoring_over_a_site_keeps_a_calibration_that_was_tightened_since(start, tmp_path):
    with start() as client:
        client.enrol("e1", palm=[palm(1)], cropped=True)
        backups.back_up(client.site, tmp_path / "backup")
        assert client.who(palm=[palm(1, 1)], cropped=True) == "e1"
        recipe = client.pipeline(Modality.PALM).recipe
        strict = plain([0.97 + step / 1000 for step in range(24)])
        site_calibration.apply_calibration(
            client.site, SYSTEM, SiteFit(recipe.scoring_version, recipe.version, 100, strict, False)
        )
        restore_into(start.url, tmp_path, tmp_path / "backup", replace=True)
        assert client.who(palm=[palm(1, 1)], cropped=True) == "no_match"
