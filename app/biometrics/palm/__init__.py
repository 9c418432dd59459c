"""Finding a palm and extracting features from its lines."""
