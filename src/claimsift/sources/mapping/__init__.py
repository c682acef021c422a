"""A TOML file that names the columns and words of files in a layout of one's own."""
