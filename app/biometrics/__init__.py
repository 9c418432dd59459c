"""Bytes -> image -> region -> template -> score -> decision. No HTTP and no SQL."""
