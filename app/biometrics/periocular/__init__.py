"""Finding the eyes and describing the region around them."""
