"""Reading whether somebody still works here."""

import re

WORKING = re.compile(
    r"active|current|employed|enabled|(full|part).?time|permanent|temporary|aktiv|actif|activo"
)
ENDED = re.compile(
    r"in.?active|terminated|left|leaver|former|ex.?employee|resigned|retired|dismissed|deceased|"
    r"separated|offboarded|ended|expired|suspended|disabled|deactivated|blocked|revoked|"
    r"inaktiv|ausgeschieden|inactif|inactivo"
)
ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "ja", "oui", "si", "sí"), True)
ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "nein", "non"), False)
COLUMNS = ("status", "active", "suspended")


def is_working(column: str, cell: str) -> bool:
    """Yes and no count only under a heading that asks a question: `active` or `suspended`."""
    word = cell.casefold()
    if column != "status" and word in ANSWERS:
        return ANSWERS[word] == (column == "active")
    if ENDED.fullmatch(word):
        return False
    if WORKING.fullmatch(word):
        return True
    raise ValueError(
        f"The status {cell!r} is unclear. Write active or suspended, or ignore that column by name."
    )
