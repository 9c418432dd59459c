"""Serving the static pages. They contain no data: their scripts fetch it from the API."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from app.console import door_session, session

STATIC = Path(__file__).parent / "static"
PAGES = {
    "/": "index.html",
    "/door": "door.html",
    "/door-worker.js": "door/worker.js",  # a service worker controls only paths in its own folder
    "/docs": "docs.html",
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob: data:; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Permissions-Policy": "camera=(self)",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # the browser stores the file, but revalidates it before each use
}


class Assets(StaticFiles):
    def file_response(self, *arguments: object, **options: object) -> Response:
        response = super().file_response(*arguments, **options)  # type: ignore[arg-type]
        response.headers.update(HEADERS)
        return response


def add_console(api: FastAPI) -> FastAPI:
    for path, name in PAGES.items():
        api.add_api_route(path, _page_handler(name), include_in_schema=False)
    for module in (session, door_session):
        api.include_router(module.router, include_in_schema=False)
    api.mount("/static/swagger", Assets(directory=str(files("fastapi_offline") / "static")))
    api.mount("/static", Assets(directory=STATIC))
    return api


def _page_handler(name: str) -> Callable[[], Awaitable[Response]]:
    async def page() -> Response:
        return FileResponse(STATIC / name, headers=HEADERS)

    return page
