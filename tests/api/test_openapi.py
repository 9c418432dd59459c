import json
from pathlib import Path

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import checks
from schemathesis.generation import GenerationMode

from scripts.command import server

DOCUMENT = Path(__file__).parents[2] / "docs" / "openapi.json"


def test_the_checked_in_document_is_the_servers(client):
    """After a change that is meant: `curl localhost:8000/openapi.json | python -m json.tool`."""
    assert client.http.get("/openapi.json").json() == json.loads(DOCUMENT.read_text())


def test_generated_requests_get_no_500_and_only_answers_that_the_document_describes(tmp_path):
    checks.load_all_checks()
    wanted = checks.CHECKS.get_by_names(
        [f"{name}_conformance" for name in ("status_code", "content_type", "response_schema")]
        + ["not_a_server_error"]
    )
    with (tmp_path / "log").open("w") as log, server(tmp_path, log=log) as running:
        schema = schemathesis.openapi.from_dict(json.loads(DOCUMENT.read_text()))
        headers, statuses = {"Authorization": f"Bearer {running.key}"}, set()

        def call(case):
            if case.path == "/v1/webhooks" and isinstance(case.body, dict) and "url" in case.body:
                case.body["url"] = f"{running.url}/nowhere"  # never an address that it made up
            response = case.call_and_validate(base_url=running.url, headers=headers, checks=wanted)
            statuses.add(response.status_code)

        quick = settings(max_examples=8, phases=[Phase.generate], suppress_health_check=HealthCheck)
        for operation in (result.ok() for result in schema.get_all_operations()):
            cases = st.one_of(
                operation.as_strategy(generation_mode=mode) for mode in GenerationMode
            )
            quick(given(cases)(call))()
    assert {200, 201, 404, 422} <= statuses
