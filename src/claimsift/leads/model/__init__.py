"""A trained model: its parts, how it scores, and how it is stored. Start at `model.py`."""
