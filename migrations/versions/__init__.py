"""One file for each version of the stored format."""
