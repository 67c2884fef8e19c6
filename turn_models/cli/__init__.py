"""Flags, to frozen settings, to one call."""
