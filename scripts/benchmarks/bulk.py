"""Time `lintel import` against the pipeline alone, and check that a killed import resumes."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from app.biometrics.region import Modality
from app.evaluation.extraction import Extractor
from app.evaluation.protocol import Shot
from app.settings import Settings
from scripts.command import LINTEL, run, server

BAD_EVERY = 25


def bulk(people: Path, modality: Modality, count: int = 1000) -> None:
    """Import up to two photos each from PEOPLE, which has a folder per person. Corrupt some."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        source, shots = Path(scratch, "people"), []
        for number, person in enumerate(sorted(people.iterdir())[:count]):
            (source / person.name).mkdir(parents=True)
            for photo in sorted(person.iterdir())[:2]:
                shots.append(Shot(person.name, Path(shutil.copy(photo, source / person.name))))
            if number % BAD_EVERY == 0:
                shots[-1].path.write_bytes(shots[-1].path.read_bytes()[:500])
        Path(scratch, "nobody").mkdir()  # importing this empty folder measures start-up
        extractor = Extractor(Settings(), modality, cropped=False, cache_dir=None)
        pipeline, started = extractor.pipeline("default"), time.perf_counter()
        extractor.features(pipeline, shots)
        raw_s, end_states = time.perf_counter() - started, []

        for name in ("clean", "killed"):
            site = Path(scratch, name)
            command = ["import", str(source), "--consent=written", f"--modality={modality}"]
            command += ["--json", f"--data-dir={site}"]
            with server(site, log=log) as running, running.connect() as admin:
                if name == "killed":
                    with subprocess.Popen([LINTEL, *command], stderr=log) as first:
                        while not admin.find_person(shots[len(shots) // 2].person):
                            time.sleep(0.2)
                        first.kill()
                started = time.perf_counter()
                report = json.loads(run(*command).stdout)
                seconds, refusals = time.perf_counter() - started, report.pop("refusals")
                print(f"{name}: {seconds:.1f} s with start-up; {report}")
                if name == "clean":
                    started = time.perf_counter()
                    run("import", Path(scratch, "nobody"), *command[2:])
                    start_up_s = time.perf_counter() - started
                    rate, raw = len(shots) / (seconds - start_up_s), len(shots) / raw_s
                    print(f"  after {start_up_s:.1f} s of start-up, {rate:.0f} photos a second")
                    print(f"  the pipeline alone, once loaded, does {raw:.0f}")
                stored = [(row["external_id"], len(row["samples"])) for row in admin.people()]
                end_states.append(
                    (stored, [(refusal["photo"], refusal["code"]) for refusal in refusals])
                )
    print(f"Both end with the same people, samples and refusals: {end_states[0] == end_states[1]}")
