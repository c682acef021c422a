"""Decision trees, random forests and boosted trees."""
