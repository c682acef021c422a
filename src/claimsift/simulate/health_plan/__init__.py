"""Simulate a health plan's professional lines, members and pharmacy fills. Start at `files.plan`."""
