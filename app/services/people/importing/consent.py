"""Which words in a sheet count as consent. Anything that is not listed here does not."""

import re

YES = """yes y true 1 ja oui si sí sì sim tak ✓ ✔ agreed accepted consented given granted obtained
    received signed opted-in opt-in"""
METHODS = """written writing spoken aloud verbal verbally oral orally electronic electronically
    digital online email e-mail paper form contract in-person"""
FILLERS = "consent in by on via a the and hr employment onboarding"
TWO_WORDS = re.compile(r"\b(opt|opted) in\b|\bin person\b")


def checked_consent(text: str) -> str:
    """Raises ValueError unless it is a yes or a method, such as "Yes" or "signed form"."""
    joined = TWO_WORDS.sub(lambda match: match[0].replace(" ", "-"), text.casefold())
    words = set(re.split(r"[\s,.()]+", joined)) - {"", *FILLERS.split()}
    if not words or words - {*YES.split(), *METHODS.split()}:
        raise ValueError(
            f"The consent is {text!r}, which is no known yes or method. If they agreed, write "
            "yes, written, spoken or electronic."
        )
    return text
