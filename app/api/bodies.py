"""Reading a request's body, with its limits enforced as it streams in."""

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
MAX_PARTS = 64  # files, and other fields
MAX_HELD_BYTES, SMALL_BYTES = 256 * 2**20, 2**20  # past the first, only small bodies are taken
PHOTO_FIELDS = {modality.encode() for modality in Modality}


class TooLarge(LintelError):
    status = 413

    def __init__(self) -> None:
        limits = f"{MAX_UPLOAD_BYTES >> 20} MiB of photos, or {MAX_JSON_BYTES >> 10} KiB of JSON"
        super().__init__("request_too_large", f"A request holds at most {limits}.")


class _PhotoForm(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES  # or large photos would pass through the disk

    def on_headers_finished(self) -> None:
        """Starlette would take a photo that has no file name for text."""
        disposition = self._current_part.content_disposition or b""
        options = parse_options_header(disposition)[1]
        if options.get(b"name") in PHOTO_FIELDS and b"filename" not in options:
            self._current_part.content_disposition = disposition + b'; filename="photo"'
        super().on_headers_finished()


@asynccontextmanager
async def limited(request: Request, *, may_upload: bool) -> AsyncIterator[Request]:
    """All the bodies in memory at once have a limit too."""
    state, taken = request.app.state, 0
    is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
    limit = MAX_UPLOAD_BYTES if is_upload and may_upload else MAX_JSON_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        raise TooLarge

    async def receive() -> Message:
        nonlocal taken
        message = await request.receive()
        taken += (size := len(message.get("body", b"")))
        state.held_bytes += size
        if taken > limit:
            raise TooLarge
        if taken > SMALL_BYTES and state.held_bytes > MAX_HELD_BYTES:
            raise Overloaded
        return message

    try:
        counted = Request(request.scope, receive)
        if is_upload:
            await _parse(counted)
        yield counted
    finally:
        state.held_bytes -= taken


async def _parse(request: Request) -> None:
    parser = _PhotoForm(
        request.headers, request.stream(), max_files=MAX_PARTS, max_fields=MAX_PARTS
    )
    try:
        request._form = await parser.parse()  # where `request.form()` finds it
    except (MultiPartException, ValueError, ClientDisconnect) as error:
        cause = error.message if isinstance(error, MultiPartException) else "It is malformed."
        raise LintelError("bad_request", f"The form cannot be read. {cause}") from error
