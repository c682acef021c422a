"""The measures of the public files, one row for each provider and year."""
