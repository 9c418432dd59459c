"""The errors of the people feature. All of them are about imports."""

from app.errors import Conflict, InvalidRequest, NotFound


class BadTable(InvalidRequest):
    def __init__(self, detail: str) -> None:
        super().__init__("bad_table", detail)


class UnmappedColumns(InvalidRequest):
    def __init__(self, headings: list[str]) -> None:
        super().__init__(
            "unmapped_columns",
            f"These columns may say when or whether somebody has access: "
            f"{', '.join(map(repr, headings))}. Map each to valid_from, valid_until, status, "
            f"active, suspended or consent, or else to ignore.",
            columns=headings,
        )


class ErasedBefore(Conflict):
    def __init__(self, what: str) -> None:
        detail = f"{what} was erased, and an import does not bring that back. Add it by hand."
        super().__init__("erased_before", detail)


class NameDiffers(Conflict):
    def __init__(self) -> None:
        super().__init__("name_differs", "Somebody with another name already has this id.")


class GroupNotFound(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__("group_not_found", f"There is no group named {name!r}.")


class NoUsablePhoto(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("no_usable_photo", "None of their photos could be used.")
