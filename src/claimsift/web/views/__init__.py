"""What the pages show, worked out from a run. Nothing here knows of requests."""
