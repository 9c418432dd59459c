"""Timings of a real server, through HTTP, the command line and the console."""
