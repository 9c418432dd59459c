"""Dumps of small sites as each release stored them, which every later release must open."""

import gzip
import subprocess
from pathlib import Path

import psycopg
from safetensors.torch import save

from app.biometrics.recipe import shipped_recipe
from app.biometrics.region import Modality
from app.settings import Settings
from app.store.postgres_binaries import find_binaries

DUMPS = Path(__file__).parents[1] / "tests" / "formats"
ENCRYPTION_KEY = "the-key-of-the-dumps-which-protects-nothing"


def load_dump(number: str, url: str) -> str:
    """Load it into an empty database, and return its encryption key.

    The dumps have no weights, to keep them small. Weights that still ship are added here.
    """
    script = gzip.decompress((DUMPS / f"format-{number}.sql.gz").read_bytes())
    command = [str(find_binaries(None) / "psql"), "--quiet", "--set=ON_ERROR_STOP=1", url]
    subprocess.run(command, input=script, check=True, capture_output=True)
    with psycopg.connect(url) as connection:
        for modality in Modality:
            recipe = shipped_recipe(modality, "default", Settings())
            values = save(dict(recipe.weights)), recipe.family
            connection.execute("UPDATE pipelines SET weights = %s WHERE family = %s", values)
    return ENCRYPTION_KEY
