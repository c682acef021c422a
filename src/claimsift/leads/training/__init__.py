"""Train the default ranker on whatever labels there are. Start at `ranker.py`."""
