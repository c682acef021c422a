"""Read a file's bytes into cells of text. Start at `files.tables_in`."""
