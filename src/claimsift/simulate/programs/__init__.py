"""Simulate the public Medicare files and the exclusion list. Start at `files.public`."""
