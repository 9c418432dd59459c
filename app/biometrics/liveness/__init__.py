"""Telling a live person from a picture, by asking for random movements and following them."""
