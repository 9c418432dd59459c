"""Finding the eyes and extracting features from the region around them."""
