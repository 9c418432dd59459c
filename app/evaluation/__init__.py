"""Measuring methods on labelled photos, with the code that the server runs."""
