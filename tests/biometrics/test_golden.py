"""Neither templates nor scores may move while their version stays the same."""

import pytest

from app.biometrics.locator import Locator
from app.biometrics.palm import alignment, fields
from app.settings import Settings
from scripts.golden import FILE, GOLDENS, METHODS, measure, unversioned_changes

RECORDED = GOLDENS.validate_json(FILE.read_bytes())


@pytest.fixture(scope="module")
def locator():
    return Locator(Settings())


@pytest.mark.parametrize("name", METHODS)
def test_templates_and_scores_are_those_of_their_versions(locator, name):
    measured = measure(name, locator)
    assert unversioned_changes(name, RECORDED[name], measured) == []
    assert measured.scoring_version == RECORDED[name].scoring_version, "python -m scripts.golden"


def test_a_change_of_code_that_moves_only_scores_is_noticed(locator, monkeypatch):
    align = alignment.Aligner.__call__
    monkeypatch.setattr(alignment.Aligner, "__call__", lambda *inputs: 0.98 * align(*inputs))
    name = "palm default"
    (change,) = unversioned_changes(name, RECORDED[name], measure(name, locator))
    assert "scores moved" in change


def test_a_change_of_code_that_moves_templates_is_noticed(locator, monkeypatch):
    strengths = fields.line_strengths
    monkeypatch.setattr(fields, "line_strengths", lambda responses: -strengths(responses))
    name = "palm default"
    (change,) = unversioned_changes(name, RECORDED[name], measure(name, locator))
    assert "templates moved" in change
