"""The console's pages in Chromium, on a tiny site and on a huge one."""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import text

from app.services.site import open_site
from app.settings import Settings
from scripts.command import server

GROW = """
    INSERT INTO people (id, external_id, name, searchable, active, consent_method)
        SELECT gen_random_uuid(), n, 'Person ' || n, 'person ' || n, true, 'none'
        FROM generate_series((SELECT count(*) + 1 FROM people), {people}) AS n;
    INSERT INTO events (seq, at, type, outcome, door_id, person_id, data, mac)
        SELECT n, now() - ({events} - n) * interval '50 ms', 'access.granted', 'allowed',
            (SELECT id FROM doors), (SELECT id FROM people WHERE external_id = '1'),
            '{{"modalities": ["palm"], "claimed": null, "best_stranger": 0.1, "ms": 30}}', ''
        FROM generate_series((SELECT max(seq) + 1 FROM events), {events}) AS n;
    ANALYZE"""
# From the start of loading until the page has been drawn.
DRAWN = """() => new Promise((resolve) => {
    const look = () =>
        document.querySelector("h1") ? resolve(performance.now()) : setTimeout(look, 1);
    look();
})"""


def pages() -> None:
    """Load each page afresh with 10 people and 20 events, then with 100,000 and 1,000,000."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        server(Path(folder), log=log) as running,
        open_site(Settings(data_dir=Path(folder))) as site,
        running.connect() as admin,
        sync_playwright() as playwright,
    ):
        admin.create_door("Door", "identify")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(running.told("Sign in"))
        page.wait_for_selector("nav")
        times = []
        for people, events in ((10, 20), (100_000, 1_000_000)):
            with site.unlogged_transaction() as session:
                for statement in GROW.format(people=people, events=events).split(";"):
                    session.execute(text(statement.replace(":", r"\:")))
            person = next(admin.people())["id"]
            names = ["overview", "people", f"person/{person}", "enrol", "try", "doors", "events"]
            names += [f"events/{person}", "import", "keys", "settings"]
            times.append([_load_ms(page, f"{running.url}/#/{name}") for name in names])
    for name, tiny, huge in zip(names, *times, strict=True):
        print(f"{name[:9]:<10}{tiny:5.0f} ms {huge:5.0f} ms {huge / tiny:5.2f} times")


def _load_ms(page: Page, url: str) -> float:
    page.goto(url)
    times = []
    for _ in range(3):
        page.reload(wait_until="commit")
        times.append(page.evaluate(DRAWN))
    return float(statistics.median(times))
