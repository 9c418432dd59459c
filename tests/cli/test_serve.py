"""The real command, with its embedded Postgres."""

import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from scripts.command import run, server
from tests.client import connected
from tests.photos import encode, hand

README = Path(__file__).parents[2] / "README.md"


def test_the_readme_leads_to_a_match_that_survives_a_kill_and_a_lost_key(tmp_path):
    folder = tmp_path / ("a long name's folder " * 6)  # longer than a socket's path may be
    for name, shot in (("palm1.jpg", 0), ("palm2.jpg", 1)):
        (tmp_path / name).write_bytes(encode(hand(1, shot)))
    script = next(
        block
        for block in re.findall(r"```sh\n(.*?)```", README.read_text(), re.S)
        if "curl" in block
    )

    with server(folder, stop=signal.SIGKILL) as first:
        url, key = first.url, first.key
        script = script.replace("http://127.0.0.1:8000", url).replace("lintel_...", key)
        shell = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, capture_output=True, text=True
        )
    with server(folder) as second:
        assert '"decision":"match"' in shell.stdout
        assert second.key == ""
        assert connected(second, key).who(palm=[hand(1, 2)]) == "1001"
        new_key = run("new-admin-key", "--data-dir", folder).stdout.strip()
        assert connected(second, key).http.get("/v1/people").status_code == 401
        assert connected(second, new_key).who(palm=[hand(1, 3)]) == "1001"
    assert not (folder / "postgres" / "postmaster.pid").exists()
    assert folder.stat().st_mode & 0o077 == 0


def test_a_port_in_use_is_one_sentence(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", str(taken.getsockname()[1]), "--data-dir", tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(r"lintel: Cannot listen on port .*\n", result.stderr)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("LINTEL_DEVICE", "cuda:99"),
        ("LINTEL_IDENTIFY_RISK", "5"),
        ("LINTEL_ADMIN_KEY", "short"),
        ("LINTEL_DATABASE_URL", "nonsense"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, value):
    result = run("serve", "--port", "0", "--data-dir", tmp_path, **{setting: value})
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"lintel: {setting}")


def test_a_mistyped_folder_does_not_become_a_site(tmp_path):
    result = run("new-admin-key", "--data-dir", tmp_path / "typo")
    assert (result.returncode, result.stdout) == (1, "")
    assert not (tmp_path / "typo").exists()
