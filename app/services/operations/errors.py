"""The errors of the operations feature."""

from app.errors import Conflict


class SiteNotEmpty(Conflict):
    def __init__(self) -> None:
        detail = "This site has people, and those enrolled since the backup would be lost."
        super().__init__("site_not_empty", f"{detail} To go on, add --replace.")
