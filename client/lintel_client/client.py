"""The HTTP client."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, cast
from urllib.parse import quote
from uuid import uuid4

import httpx
import tenacity

from lintel_client.answers import Door, Identification, Mode, Person, Sample, Verification
from lintel_client.errors import Unavailable, error_of

Photo = bytes | str | PathLike[str]  # a file's content, or its path
Photos = Photo | Sequence[Photo]


class Lintel:
    """Safe to share between threads. Only calls that cannot take effect twice are retried."""

    def __init__(self, url: str, key: str, *, timeout_s: float = 10, retries: int = 2) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout_s)
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def create_person(self, external_id: str, name: str, consent: str, **fields: Any) -> Person:
        body = {"external_id": external_id, "name": name, "consent": {"method": consent}, **fields}
        return cast(Person, self._create("/v1/people", json=body))

    def enrol(
        self,
        person_id: str,
        *,
        palm: Photos = (),
        periocular: Photos = (),
        cropped: bool = False,
        hand: Literal["left", "right"] | None = None,
        override: bool = False,
    ) -> list[Sample]:
        form = _multipart_form(palm, periocular, cropped=cropped, hand=hand, override=override)
        return list(self._create(f"{_person_path(person_id)}/samples", **form)["samples"])

    def identify(
        self, *, palm: Photos = (), periocular: Photos = (), cropped: bool = False, top_k: int = 5
    ) -> Identification:
        form = _multipart_form(palm, periocular, cropped=cropped, top_k=top_k)
        return cast(Identification, self.call("POST", "/v1/identify", **form))

    def verify(
        self,
        *,
        palm: Photos = (),
        periocular: Photos = (),
        cropped: bool = False,
        person_id: str | None = None,
        external_id: str | None = None,
        badge: str | None = None,
    ) -> Verification:
        claim = {"person_id": person_id, "external_id": external_id, "badge": badge}
        form = _multipart_form(palm, periocular, cropped=cropped, **claim)
        return cast(Verification, self.call("POST", "/v1/verify", **form))

    def people(self, search: str = "") -> Iterator[Person]:
        return self.pages("/v1/people", search=search, limit=500)

    def find_person(self, external_id: str) -> Person | None:
        return next(self.pages("/v1/people", external_id=external_id), None)

    def change_person(self, person_id: str, *, etag: str | None = None, **changes: Any) -> Person:
        """Change a person. With `etag`, this fails if the person has changed since you read it."""
        headers = {"If-Match": etag} if etag else {}
        return cast(
            Person, self.call("PATCH", _person_path(person_id), json=changes, headers=headers)
        )

    def erase_person(self, person_id: str) -> None:
        self.call("DELETE", _person_path(person_id))

    def create_door(self, name: str, mode: Mode, **settings: Any) -> Door:
        return cast(Door, self._create("/v1/doors", json={"name": name, "mode": mode, **settings}))

    def doors(self) -> list[Door]:
        return list(self.pages("/v1/doors"))

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        """Yield the items of a list endpoint. Each page is fetched when it is needed."""
        while True:
            page = self.call("GET", path, params={k: v for k, v in query.items() if v is not None})
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            query["cursor"] = page["next_cursor"]

    def call(self, method: str, path: str, **request: Any) -> Any:
        """Call any endpoint, with httpx's request options. Return the JSON, or else the text."""
        idempotent = method == "GET" or "Idempotency-Key" in request.get("headers", ())

        def can_retry(error: BaseException) -> bool:
            unsent = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
            return isinstance(error, Unavailable) and (
                idempotent or unsent or error.code == "overloaded"
            )

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(can_retry),
            stop=tenacity.stop_after_attempt(1 + self._retries),
            wait=tenacity.wait_exponential(multiplier=0.25, max=4) + tenacity.wait_random(0, 0.25),
            reraise=True,
        )
        return retrying(self._send_once, method, path, **request)

    def _create(self, path: str, **request: Any) -> Any:
        return self.call("POST", path, headers={"Idempotency-Key": str(uuid4())}, **request)

    def _send_once(self, method: str, path: str, **request: Any) -> Any:
        try:
            response = self._http.request(method, path, **request)
        except httpx.RequestError as error:
            detail = f"No answer came from {self._http.base_url}: {error}"
            raise Unavailable({"code": "unreachable", "detail": detail}) from error
        if not response.is_success:
            raise error_of(response)
        is_json = response.content and response.headers.get("content-type") == "application/json"
        return response.json() if is_json else response.text


def _person_path(person_id: str) -> str:
    return f"/v1/people/{quote(person_id, safe='')}"


def _multipart_form(palm: Photos, periocular: Photos, **fields: object) -> dict[str, Any]:
    files = [
        (name, ("photo", photo if isinstance(photo, bytes) else Path(photo).read_bytes()))
        for name, photos in (("palm", palm), ("periocular", periocular))
        for photo in ([photos] if isinstance(photos, bytes | str | PathLike) else photos)
    ]
    return {
        "files": files,
        "data": {name: value for name, value in fields.items() if value is not None},
    }
