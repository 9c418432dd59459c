"""Identifying somebody among everybody, and verifying a claimed identity."""
