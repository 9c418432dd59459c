"""Dumps of small sites as each release stored them, which every later release must open."""

import gzip
import subprocess
from pathlib import Path

from app.store.postgres_binaries import find_binaries

DUMPS = Path(__file__).parents[1] / "tests" / "formats"
ENCRYPTION_KEY = "the-key-of-the-dumps-which-protects-nothing"


def load_dump(number: str, url: str) -> str:
    """Load it into an empty database, and return its encryption key."""
    script = gzip.decompress((DUMPS / f"format-{number}.sql.gz").read_bytes())
    command = [str(find_binaries(None) / "psql"), "--quiet", "--set=ON_ERROR_STOP=1", url]
    subprocess.run(command, input=script, check=True, capture_output=True)
    return ENCRYPTION_KEY
