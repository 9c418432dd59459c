"""Kill Lintel with SIGKILL in the middle of its work, and check the site after each time.

python -m scripts.trials.kills --each 20
"""

import itertools
import json
import multiprocessing
import os
import random
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Timer

import psycopg
import typer
from PIL import Image
from sqlalchemy import URL, text

from app.biometrics.region import Modality
from app.cli.main import main as lintel
from app.evaluation.synthetic import palm
from app.runtime.photos import Photo
from app.services.audit.integrity import verify_log
from app.services.callers import SYSTEM
from app.services.gallery.reembedding import prepare_to_serve
from app.services.recognition.schemas import RecognitionRequest
from app.services.recognition.service import recognise
from app.services.site import Site, open_site
from app.settings import Settings
from app.store import samples
from app.store.embedded import embedded_postgres
from lintel_client import Lintel, Unavailable
from scripts.formats import load_dump

KEY = "a-key-that-only-this-trial-uses"
METHODS = ("default:shortlist=training-free", "default")
FORKS = multiprocessing.get_context("forkserver")  # so that a start need not load torch again
FORKS.set_forkserver_preload(["app.api.main", "app.services.operations.backups", "app.cli.main"])
GALLERY_LOCKED = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 2"
TABLES_LOCKED = "SELECT count(*) FROM pg_locks WHERE mode = 'AccessExclusiveLock'"
WHOLE = """
    SELECT count(*), (SELECT count(*) FROM templates JOIN pipelines USING (version) WHERE active),
        (SELECT sum(size) FROM pipelines WHERE active),
        (SELECT sum(length(places)) FROM sketches JOIN pipelines USING (version) WHERE active),
        (SELECT sum(json_array_length(data::json -> 'samples')) FROM events
            WHERE type = 'samples.added')
    FROM samples"""


def _command(arguments: list[str], settings: dict[str, str]) -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os.environ.update(settings)
    sys.argv = ["lintel", *arguments]
    lintel()


class Trial:
    """Each kind of work is killed at a random moment after it has taken its lock."""

    def __init__(self, folder: Path, url: URL, site: Site) -> None:
        self.folder, self.url, self.site = folder, url, site
        self.settings = {
            "LINTEL_DATA_DIR": str(folder),
            "LINTEL_ADMIN_KEY": KEY,
            "LINTEL_WORKERS": "1",
        }
        self.watch = psycopg.connect(url.render_as_string(), autocommit=True)
        self.numbers, self.random = itertools.count(1), random.Random(0)
        self.acknowledged: set[str] = set()
        self.method = "default"

    def start(self, *arguments: object, **settings: str) -> BaseProcess:
        settings = self.settings | {"LINTEL_PALM_METHOD": self.method} | settings
        process = FORKS.Process(target=_command, args=(list(map(str, arguments)), settings))
        process.start()
        return process

    def kill(self, process: BaseProcess, within_s: float, sign: str = GALLERY_LOCKED) -> bool:
        """Kill the process after `sign` counts a row. Return whether it was still running."""
        while process.is_alive() and self.watch.execute(sign).fetchone() == (0,):
            time.sleep(0.002)
        time.sleep(self.random.uniform(0, within_s))
        process.kill()
        process.join()
        return process.exitcode == -9

    def photo(self, person: int, shot: int) -> Path:
        file = self.folder / "people" / f"p{person}" / f"{shot}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(palm(person, shot)).save(file)
        return file

    def enrolment(self) -> bool:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        process = self.start("serve", "--port", port)
        with Lintel(f"http://127.0.0.1:{port}", KEY, retries=8) as admin:
            admin.doors()
        Timer(self.random.uniform(0.05, 0.3), process.kill).start()
        with Lintel(f"http://127.0.0.1:{port}", KEY, retries=0) as admin, suppress(Unavailable):
            for number in self.numbers:
                photos = [self.photo(number, 0), self.photo(number, 1)]
                person = admin.create_person(f"p{number}", f"p{number}", "none")["id"]
                self.acknowledged.add(person)
                added = admin.enrol(person, palm=photos, cropped=True)
                self.acknowledged.update(sample["id"] for sample in added)
        process.join()
        return process.exitcode == -9

    def importing(self, finish: bool = False) -> bool:
        for number in itertools.islice(self.numbers, 4):
            self.photo(number, 0)
        process = self.start(
            "import", self.folder / "people", "--consent=written", "--modality=palm", "--cropped"
        )
        if finish:
            process.join()
            return process.exitcode == 0
        newest = f"SELECT count(*) FROM people WHERE external_id = 'p{number - 3}'"
        return self.kill(process, 0.03, newest)

    def reembedding(self) -> bool:
        self.method = METHODS[self.method == METHODS[0]]
        return self.kill(self.start("reembed"), 0.8)

    def rotation(self) -> bool:
        return self.kill(self.start("keys", "rotate"), 0.25)

    def migration(self) -> bool:
        self.watch.execute(f"CREATE DATABASE {(name := f'old_{next(self.numbers)}')}")
        url = self.url.set(database=name).render_as_string()
        key = load_dump("1", url)
        old = {"LINTEL_DATABASE_URL": url, "LINTEL_ENCRYPTION_KEY": key}
        killed = self.kill(self.start("audit", "head", **old), 0.08, TABLES_LOCKED)
        with (
            open_site(Settings(database_url=url, encryption_key=key)) as site,
            site.snapshot() as session,
        ):
            vault = site.secrets(session).vault
            first_page = next(samples.pages(session))
            assert len([samples.region_of(vault, sample) for sample in first_page]) == 4
        return killed

    def check(self) -> None:
        with open_site(self.site.settings) as site, site.snapshot() as session:  # as at start-up
            counts, vault = session.execute(text(WHOLE)).one(), site.secrets(session).vault
            assert len(set(counts)) == 1, counts
            ids = session.scalars(text("SELECT id FROM people UNION SELECT id FROM samples"))
            assert self.acknowledged <= set(map(str, ids))
            assert all(
                samples.jpeg_of(vault, sample) for page in samples.pages(session) for sample in page
            )
        assert verify_log(self.site).intact
        Image.fromarray(palm(1, 9)).save(file := self.folder / "probe.png")
        attempt = RecognitionRequest([Photo(Modality.PALM, file.read_bytes(), cropped=True)])
        person = recognise(self.site, SYSTEM, attempt).person
        assert person
        assert person.external_id == "p1"


def main(each: int = 20) -> dict[str, int]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(folder := Path(scratch)) as url,
        open_site(Settings(data_dir=folder)) as site,
    ):
        prepare_to_serve(site)
        trial, killed = Trial(folder, url, site), {}
        assert trial.importing(finish=True)
        kinds: list[Callable[[], bool]] = [trial.enrolment, trial.importing, trial.rotation]
        for kind in (*kinds, trial.reembedding, trial.migration):
            killed[kind.__name__] = 0
            while killed[kind.__name__] < each:
                killed[kind.__name__] += kind()
                trial.check()
            print(json.dumps(killed), flush=True)
        assert trial.importing(finish=True)
        trial.check()
        trial.watch.close()
    return killed


if __name__ == "__main__":
    typer.run(main)
