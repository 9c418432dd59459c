"""Request ids, a line in the log for each request, and Prometheus's metrics."""

import logging
import re
import time
from contextvars import ContextVar
from uuid import uuid4

from fastapi import Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.guard import CurrentSite, also_for, guarded_router
from app.services.callers import Role
from app.stopwatch import STAGES
from app.store.queue import waiting_jobs

log = logging.getLogger(__name__)
router = guarded_router("health", prefix="")

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
UNLOGGED = ("/healthz", "/readyz", "/metrics")  # while they succeed
HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def seconds(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "lintel", registry=registry, buckets=SECONDS)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "lintel", registry=registry)

        self.requests = seconds("request_seconds", "Whole requests", "route", "status")
        self.stages = seconds("stage_seconds", "Their stages", "stage")
        self.decisions = counter("decisions", "With a door's reason", "decision", "reason")
        self.refusals = counter("refusals", "Errors, unusable photos among them", "code")
        self.queue = Gauge("queue_depth", "Waiting work", ["queue"], "lintel", registry=registry)


class Observed:
    """The log has a route's pattern and never its query, which could hold somebody's name."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given if re.fullmatch(rb"[\w-]{8,64}", given) else uuid4().hex.encode()
        REQUEST_ID.set(request_id.decode())
        stages: dict[str, float] = {}
        STAGES.set(stages)
        started, status = time.perf_counter(), 500

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], list(message["headers"])
                present = dict(headers)
                extra = [(b"x-request-id", request_id), *HEADERS]
                message["headers"] = headers + [one for one in extra if one[0] not in present]
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            self._note(scope, status, time.perf_counter() - started, stages)
        return None

    def _note(self, scope: Scope, status: int, seconds: float, stages: dict[str, float]) -> None:
        metrics, state = self._metrics, scope.get("state", {})
        route = getattr(scope.get("route"), "path", "other")
        metrics.requests.labels(route, status).observe(seconds)
        for name, spent in stages.items():
            metrics.stages.labels(name).observe(spent)
        if problem := state.get("problem"):
            metrics.refusals.labels(problem).inc()
        if decided := state.get("decided"):
            metrics.decisions.labels(*decided).inc()
        if status >= 400 or route not in UNLOGGED:
            milliseconds = {name: round(1000 * spent, 2) for name, spent in stages.items()}
            facts = {"method": scope["method"], "route": route, "status": status, "code": problem}
            log.info(
                "request", extra={**facts, "ms": round(1000 * seconds, 2), "stages": milliseconds}
            )


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=also_for(Role.AUDITOR),
)
def get_metrics(request: Request, site: CurrentSite) -> Response:
    """This process's, for Prometheus."""
    metrics: Metrics = request.app.state.metrics
    metrics.queue.labels("photos").set(site.models.queue.waiting)
    with site.snapshot() as session:
        metrics.queue.labels("jobs").set(waiting_jobs(session))
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
