"""From the text in a cell to its value, for each kind of column."""
