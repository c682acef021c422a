"""Read a database: `connections` streams rows, `cells` converts their types, and `extracts` holds them."""
