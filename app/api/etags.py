"""ETag and If-Match, so that an edit of a stale copy cannot overwrite a newer change."""

import hashlib
from typing import Annotated, ClassVar, Self

from fastapi import Header, Response
from pydantic import BaseModel, computed_field

from app.errors import LintelError

IfMatch = Annotated[
    str | None, Header(max_length=1000, description="The `etag` of the copy that you are changing.")
]


class Tagged(BaseModel):
    untagged: ClassVar[frozenset[str]] = frozenset()  # fields that change without an edit

    @computed_field(description="Send this value in the `If-Match` header.")  # type: ignore[prop-decorator]
    @property
    def etag(self) -> str:
        content = self.model_dump_json(exclude={"etag", *self.untagged})
        return f'"{hashlib.sha256(content.encode()).hexdigest()[:24]}"'

    def with_header(self, response: Response) -> Self:
        response.headers["ETag"] = self.etag
        return self

    def must_match(self, if_match: str) -> None:
        """Weak tags are accepted too, because a compressing proxy makes every tag weak."""
        tags = {tag.strip().removeprefix("W/") for tag in if_match.split(",")}
        if not tags & {"*", self.etag}:
            raise StaleCopy


class StaleCopy(LintelError):
    status = 412

    def __init__(self) -> None:
        detail = "This was changed after you loaded it. Load it again, and redo your change."
        super().__init__("precondition_failed", detail)
