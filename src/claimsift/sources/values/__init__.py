"""Parse the text of cells into values. Each kind of column is described by a `Kind`."""
