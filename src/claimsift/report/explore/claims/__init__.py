"""The profile of claims and their patients. The `counts` modules count, and the `page` modules draw."""
