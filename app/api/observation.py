"""Request ids, one log line per request, and Prometheus metrics."""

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
from app.services.access import budget
from app.services.callers import Role
from app.stopwatch import STAGES
from app.store import doors
from app.store import site as site_store
from app.store.queue import waiting_jobs

log = logging.getLogger(__name__)
router = guarded_router("health", prefix="")

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
UNLOGGED = ("/healthz", "/readyz", "/metrics")  # logged only when they fail
HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def seconds(name: str, description: str, *labels: str) -> Histogram:
            return Histogram(
                name, description, labels, "lintel", registry=registry, buckets=SECONDS
            )

        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, labels, "lintel", registry=registry)

        self.requests = seconds("request_seconds", "Duration of a request", "route", "status")
        self.stages = seconds("stage_seconds", "Duration of each stage of a request", "stage")
        self.decisions = counter(
            "decisions", "Decisions, with the access reason at a door", "decision", "reason"
        )
        self.refusals = counter("refusals", "Errors, including unusable photos", "code")
        self.queue = Gauge(
            "queue_depth", "Items waiting in a queue", ["queue"], "lintel", registry=registry
        )

        def by_door(name: str, description: str) -> Gauge:
            return Gauge(name, description, ["door_id"], "lintel", registry=registry)

        self.risk_level = by_door("door_risk_level", "The level of the door's next decision")
        self.tightened = by_door("door_tightened", "1 while failures have made the door stricter")


class Observed:
    """Logs and times requests. It logs the route pattern, not the query, which may hold a name."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given_id = dict(scope["headers"]).get(b"x-request-id", b"")
        request_id = given_id if re.fullmatch(rb"[\w-]{8,64}", given_id) else uuid4().hex.encode()
        REQUEST_ID.set(request_id.decode())
        stages: dict[str, float] = {}
        STAGES.set(stages)
        started, status = time.perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], list(message["headers"])
                present = dict(headers)
                extra = [(b"x-request-id", request_id), *HEADERS]
                missing = [(name, value) for name, value in extra if name not in present]
                message["headers"] = headers + missing
            await send(message)

        try:
            await self._app(scope, receive, send_with_headers)
        finally:
            self._record_request(scope, status, time.perf_counter() - started, stages)
        return None

    def _record_request(
        self, scope: Scope, status: int, seconds: float, stages: dict[str, float]
    ) -> None:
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
            fields = {"method": scope["method"], "route": route, "status": status, "code": problem}
            log.info(
                "request", extra={**fields, "ms": round(1000 * seconds, 2), "stages": milliseconds}
            )


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=also_for(Role.AUDITOR),
)
def get_metrics(request: Request, site: CurrentSite) -> Response:
    """The metrics of this process, in Prometheus format."""
    metrics: Metrics = request.app.state.metrics
    metrics.queue.labels("photos").set(site.models.queue.waiting)
    with site.snapshot() as session:
        metrics.queue.labels("jobs").set(waiting_jobs(session))
        door_rows, now = doors.list_doors(session), site_store.now(session)
    metrics.risk_level.clear()  # a door may have been deleted
    metrics.tightened.clear()
    for door in door_rows:
        limits, left = budget.door_limits(door, site.settings), budget.door_budget(door)
        metrics.risk_level.labels(door.id).set(limits.level(left, now))
        metrics.tightened.labels(door.id).set(limits.is_tightened(left, now))
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
