"""Enrolling many people at once, from a table or from one folder per person."""
