"""The HTTP client."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, cast
from urllib.parse import quote
from uuid import uuid4

import httpx
import tenacity

from lintel_client.answers import (
    Attempt,
    Door,
    Guidance,
    Identification,
    Modality,
    Mode,
    OwnDoor,
    Pairing,
    PairingCode,
    Person,
    Sample,
    Verdict,
    Verification,
)
from lintel_client.errors import Unavailable, error_of

Photo = bytes | str | PathLike[str]  # a file's content, or its path
Photos = Photo | Sequence[Photo]


class Lintel:
    """Safe to share between threads. Only calls that cannot take effect twice are retried."""

    def __init__(self, url: str, key: str, *, timeout_s: float = 10, retries: int = 2) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"} if key.strip() else {}
        self._http = httpx.Client(base_url=url, headers=headers, timeout=timeout_s)
        self._retries = retries

    @classmethod
    def pair(cls, url: str, code: str) -> Pairing:
        """Exchange a pairing code for a door's key. Save the key, because a code works once."""
        with cls(url, key="") as lintel:
            return cast(Pairing, lintel.call("POST", "/v1/pairings", json={"code": code}))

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

    def start_attempt(
        self,
        *,
        modality: Modality | None = None,
        badge: str | None = None,
        after_verdict: bool = False,
    ) -> Attempt:
        """With `after_verdict`, the server first waits for whoever is in view to leave."""
        body = {"modality": modality, "badge": badge, "after_verdict": after_verdict}
        return cast(Attempt, self.call("POST", "/v1/attempts", json=body))

    def send_frame(self, attempt_id: str, frame: Photo) -> Guidance | Verdict:
        """It is never retried: the frame may have been decided, and would be out of date."""
        path = f"/v1/attempts/{quote(attempt_id, safe='')}/frames"
        answer = self._send_once("POST", path, files={"frame": ("frame", _read(frame))})
        return cast(Guidance | Verdict, answer)

    def run_attempt(
        self,
        frames: Iterable[Photo],
        on_prompt: Callable[[Guidance], object],
        *,
        modality: Modality | None = None,
        badge: str | None = None,
        after_verdict: bool = False,
    ) -> Verdict | None:
        """Send frames until the attempt is decided. Returns None if the frames end before that.

        `frames` must give the camera's newest frame each time, about ten a second. `on_prompt` is
        called before the first frame, and whenever the guidance changes.
        """
        attempt = self.start_attempt(modality=modality, badge=badge, after_verdict=after_verdict)
        shown = Guidance(
            state="open",
            prompt=attempt["prompt"],
            advice=attempt["advice"],
            present=attempt["present"],
        )
        on_prompt(shown)
        for frame in frames:
            answer = self.send_frame(attempt["id"], frame)
            if answer["state"] == "done":
                return answer
            if answer != shown:
                on_prompt(shown := answer)
        return None

    def own_door(self) -> OwnDoor:
        """The door of this key. The call also tells the server that the reader is connected."""
        return cast(OwnDoor, self.call("GET", "/v1/door"))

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

    def create_pairing_code(self, door_id: str) -> PairingCode:
        path = f"/v1/doors/{quote(door_id, safe='')}/pairing-code"
        return cast(PairingCode, self.call("POST", path))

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


def _read(photo: Photo) -> bytes:
    return photo if isinstance(photo, bytes) else Path(photo).read_bytes()


def _multipart_form(palm: Photos, periocular: Photos, **fields: object) -> dict[str, Any]:
    files = [
        (name, ("photo", _read(photo)))
        for name, photos in (("palm", palm), ("periocular", periocular))
        for photo in ([photos] if isinstance(photos, bytes | str | PathLike) else photos)
    ]
    return {
        "files": files,
        "data": {name: value for name, value in fields.items() if value is not None},
    }
