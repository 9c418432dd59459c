"""Lintel: recognises people at doors from a palm or an eye region."""
