"""Enrolling many people at once, from a table or from a folder for each."""
