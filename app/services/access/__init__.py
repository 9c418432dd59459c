"""Doors and groups, the rules for passing a door, and the risk budget."""
