"""Reading a request body. Size limits are checked while the body arrives."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request
from python_multipart.multipart import parse_options_header
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Message

from app.biometrics.region import Modality
from app.errors import LintelError
from app.runtime.photo_queue import Overloaded

MAX_UPLOAD_BYTES = 64 * 2**20
MAX_JSON_BYTES = 64 * 2**10
MAX_PARTS = 64  # at most this many files, and this many other fields
# When all bodies in memory exceed MAX_HELD_BYTES, only bodies up to SMALL_BYTES are accepted.
MAX_HELD_BYTES, SMALL_BYTES = 256 * 2**20, 2**20
PHOTO_FIELDS = {b"frame", *(modality.encode() for modality in Modality)}


class TooLarge(LintelError):
    status = 413

    def __init__(self) -> None:
        limits = f"{MAX_UPLOAD_BYTES >> 20} MiB of photos, or {MAX_JSON_BYTES >> 10} KiB of JSON"
        super().__init__("request_too_large", f"The request is too large. Send at most {limits}.")


class _PhotoForm(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES  # so that large photos are never written to disk

    def on_headers_finished(self) -> None:
        """Add a file name to a photo that has none. Otherwise Starlette reads it as text."""
        disposition = self._current_part.content_disposition or b""
        options = parse_options_header(disposition)[1]
        if options.get(b"name") in PHOTO_FIELDS and b"filename" not in options:
            self._current_part.content_disposition = disposition + b'; filename="photo"'
        super().on_headers_finished()


@asynccontextmanager
async def limited(request: Request, *, may_upload: bool) -> AsyncIterator[Request]:
    """Limit the size of this body, and the total size of all bodies in memory."""
    state, received_bytes = request.app.state, 0
    is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
    limit = MAX_UPLOAD_BYTES if is_upload and may_upload else MAX_JSON_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge

    async def receive() -> Message:
        nonlocal received_bytes
        message = await request.receive()
        received_bytes += (size := len(message.get("body", b"")))
        state.held_bytes += size
        if received_bytes > limit:
            raise TooLarge
        if received_bytes > SMALL_BYTES and state.held_bytes > MAX_HELD_BYTES:
            raise Overloaded
        return message

    try:
        limited_request = Request(request.scope, receive)
        if is_upload:
            await _parse_form(limited_request)
        yield limited_request
    finally:
        state.held_bytes -= received_bytes


async def _parse_form(request: Request) -> None:
    parser = _PhotoForm(
        request.headers, request.stream(), max_files=MAX_PARTS, max_fields=MAX_PARTS
    )
    try:
        request._form = await parser.parse()  # `request.form()` returns this cached value
    except (MultiPartException, ValueError, ClientDisconnect) as error:
        cause = error.message if isinstance(error, MultiPartException) else "It is malformed."
        raise LintelError("bad_request", f"The form cannot be read. {cause}") from error
