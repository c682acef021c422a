"""The profile of the public files. `counts` counts, and `page` draws."""
