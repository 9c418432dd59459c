"""scripts/setup, in a project with nothing to install."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.fixture
def project(tmp_path):
    """Its path has the shell's tools, and a `python3` of another version."""
    for folder in ("scripts", "bin"):
        (tmp_path / folder).mkdir()
    for name in ("scripts/setup", ".python-version"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    for tool in ("bash", "cat", "cksum", "dirname"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    program(tmp_path / "bin/python3", "echo 3.0")
    return tmp_path


def program(file, code):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{code}\n")
    file.chmod(0o755)


def set_up(project):
    environment = {"PATH": str(project / "bin"), "HOME": str(project), "PIP_NO_INDEX": "1"}
    command = [project / "scripts/setup"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_every_file_asks_for_the_same_python():
    assert f"{sys.version_info.major}.{sys.version_info.minor}" == VERSION
    assert f"FROM python:{VERSION}-" in (ROOT / "Dockerfile").read_text()
    for file in ("pyproject.toml", "client/pyproject.toml"):
        assert f'requires-python = ">={VERSION}' in (ROOT / file).read_text()


def test_without_that_python_one_line_says_how_to_get_it(project):
    program(project / ".venv/bin/python", "echo 3.0")
    result = set_up(project)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert f"install python{VERSION}" in line
    assert (project / ".venv/bin/python").exists()


def test_a_venv_of_another_version_is_replaced(project):
    for name in ("python", "pip", "left-over"):
        program(project / ".venv/bin" / name, "echo 3.0")
    (project / "bin" / f"python{VERSION}").symlink_to(Path(sys.executable).resolve())
    set_up(project)
    assert not (project / ".venv/bin/left-over").exists()
    assert f"version = {VERSION}." in (project / ".venv/pyvenv.cfg").read_text()
