"""Real Chromium, whose camera plays a file, on the real server."""

import os
import shutil

import cv2
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from scripts.command import server
from tests.photos import encode

expect.set_options(timeout=25_000)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with server(tmp_path_factory.mktemp("site")) as started:
        yield started


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Sets what the camera shows the next time that it is opened."""
    file = tmp_path_factory.mktemp("camera") / "camera.mjpeg"

    def show(photos):
        padded = (cv2.copyMakeBorder(photo, 0, 0, 96, 96, cv2.BORDER_REPLICATE) for photo in photos)
        draft = file.with_suffix(".part")
        draft.write_bytes(b"".join(map(encode, padded)))
        draft.replace(file)

    show([np.zeros((512, 512, 3), np.uint8)])
    show.file = file
    return show


@pytest.fixture(scope="module")
def browser(film):
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on PATH, or CHROMIUM")
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    flags += [f"--use-file-for-fake-video-capture={film.file}", "--disable-gpu", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser, running):
    """The test fails if the browser logs an error that it has not taken out of `page.errors`."""
    with browser.new_context(
        base_url=running.url, locale="en-GB", reduced_motion="reduce"
    ) as context:
        page = context.new_page()
        page.errors = []
        page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
        assert page.errors == []


@pytest.fixture(scope="session")
def accessible():
    axe = Axe()

    def check(page):
        found = axe.run(page).response["violations"]
        serious = [
            violation for violation in found if violation["impact"] in ("serious", "critical")
        ]
        assert [(violation["id"], violation["nodes"][0]["html"]) for violation in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check
