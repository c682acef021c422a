"""One input file into the cache: recognised, checked, translated and written in a single pass."""
