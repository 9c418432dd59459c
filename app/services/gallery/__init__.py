"""The enrolled samples: enrolling and erasing them, re-embedding them, and calibrating on them."""
