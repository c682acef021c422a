"""From the bytes of a file to the text in its cells. Start at `files.tables_in`."""
