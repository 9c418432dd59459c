"""Every error leaves as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import exc
from starlette.exceptions import HTTPException

from app.errors import LintelError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}
FAULTS_SHOWN = 5


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="What to do, for people.")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {one: {"description": HTTPStatus(one).phrase, "content": content} for one in statuses}


def _respond(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **extras: Any
) -> JSONResponse:
    problem = Problem(
        title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, **extras
    )
    return JSONResponse(problem.model_dump(), status, headers or HEADERS.get(status), MEDIA_TYPE)


def add_handlers(api: FastAPI) -> None:
    @api.exception_handler(LintelError)
    async def ours(_: Request, error: LintelError) -> JSONResponse:
        return _respond(error.status, error.code, error.detail, **error.extras)

    @api.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = [
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}"
            for fault in error.errors()[:FAULTS_SHOWN]
        ]
        return _respond(422, "invalid_request", "; ".join(faults).encode(errors="replace").decode())

    @api.exception_handler(HTTPException)
    async def framework(_: Request, error: HTTPException) -> JSONResponse:
        code = HTTPStatus(error.status_code).name.lower()
        if isinstance(error.__cause__, LintelError):  # raised while FastAPI was reading the body
            return await ours(_, error.__cause__)
        return _respond(error.status_code, code, error.detail, error.headers)

    @api.exception_handler(exc.OperationalError)
    @api.exception_handler(exc.TimeoutError)
    async def database(_: Request, error: exc.SQLAlchemyError) -> JSONResponse:
        log.error("The database did not answer: %s", str(error).partition("\n")[0])
        return _respond(503, "database_unavailable", "The database is busy or down. Try again.")

    @api.exception_handler(Exception)
    async def unexpected(_: Request, __: Exception) -> JSONResponse:
        return _respond(500, "internal_error", "Lintel failed. The server's log has the cause.")
