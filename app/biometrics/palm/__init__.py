"""Finding a palm and describing its lines."""
