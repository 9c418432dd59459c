"""Every error is returned as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from app.errors import LintelError
from app.store.database import FAULTS

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
FAULTS_SHOWN = 5
EXAMPLES = {
    400: ("bad_request", "The body cannot be read."),
    401: ("invalid_key", "The key is missing, wrong, expired or revoked."),
    403: ("forbidden", "The key's role, or its door's mode, does not allow this."),
    404: ("person_not_found", "The request refers to something that does not exist."),
    409: ("external_id_taken", "The request conflicts with what is stored."),
    412: ("precondition_failed", "The resource has changed since you got the `If-Match` tag."),
    413: ("request_too_large", "The request exceeds a size limit."),
    422: ("invalid_request", "A field is wrong, or a photo cannot be used."),
    429: ("too_many_attempts", "The door sends photos too fast. Wait for Retry-After seconds."),
    503: (
        "overloaded",
        "The server is busy or its database is down. Wait for Retry-After seconds.",
    ),
}


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    title: str
    status: int
    code: str = Field(description="A stable error code, for programs to check.")
    detail: str = Field(description="A message for people that says what to do.")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    schema = {"$ref": "#/components/schemas/Problem"}
    return {
        status: {
            "description": EXAMPLES[status][1],
            "content": {
                MEDIA_TYPE: {"schema": schema, "example": _problem_body(status, *EXAMPLES[status])}
            },
        }
        for status in statuses
    }


def _problem_body(status: int, code: str, detail: str, **extras: Any) -> dict[str, Any]:
    printable = detail.encode(errors="replace").decode()
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=code, detail=printable, **extras).model_dump()


def _respond(
    request: Request,
    status: int,
    code: str,
    detail: str,
    headers: Mapping[str, str] | None = None,
    **extras: Any,
) -> JSONResponse:
    request.state.problem = code
    if (caller := getattr(request.state, "caller", None)) and caller.door:
        extras["access"] = "denied"
    return JSONResponse(_problem_body(status, code, detail, **extras), status, headers, MEDIA_TYPE)


def add_handlers(api: FastAPI) -> None:
    @api.exception_handler(LintelError)
    async def handle_lintel_error(request: Request, error: LintelError) -> JSONResponse:
        headers = {"Retry-After": str(error.retry_after_s)} if error.retry_after_s else {}
        headers |= {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
        return _respond(request, error.status, error.code, error.detail, headers, **error.extras)

    @api.exception_handler(RequestValidationError)
    async def handle_validation_error(
        request: Request, error: RequestValidationError
    ) -> JSONResponse:
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}"
            for fault in error.errors()[:FAULTS_SHOWN]
        ]
        return _respond(request, 422, "invalid_request", "; ".join(faults))

    @api.exception_handler(HTTPException)
    async def handle_http_error(request: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        if isinstance(error.__cause__, LintelError):  # raised while FastAPI was reading the body
            return await handle_lintel_error(request, error.__cause__)
        return _respond(request, error.status_code, code, error.detail, error.headers)

    async def handle_database_error(request: Request, error: Exception) -> JSONResponse:
        log.error("The database did not answer: %s", str(error).partition("\n")[0])
        detail = "The database is busy or down. Try again."
        return _respond(request, 503, "database_unavailable", detail, {"Retry-After": "2"})

    for fault in FAULTS:
        api.add_exception_handler(fault, handle_database_error)

    @api.exception_handler(Exception)
    async def handle_unexpected_error(request: Request, _: Exception) -> JSONResponse:
        detail = "Lintel had an internal error. See the server's log for the cause."
        return _respond(request, 500, "internal_error", detail)
