import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "app": "app",
    "migrations": "lintel_migrations",
    "client/lintel_client": "lintel_client",
}


def test_the_wheel_holds_every_file_of_every_package(tmp_path):
    expected = set()
    for folder, package in PACKAGES.items():
        copied = copytree(ROOT / folder, tmp_path / folder, ignore=ignore_patterns("__pycache__"))
        expected |= {
            f"{package}/{file.relative_to(copied)}" for file in copied.rglob("*") if file.is_file()
        }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "."]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected - set(wheel.namelist()) == set()
