"""Mappings: TOML files that name the columns and status words of a user's own layout."""
