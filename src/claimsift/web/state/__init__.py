"""What the app holds between requests: the current run, and uploads."""
