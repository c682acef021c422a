"""A study's tables, and the training and test rows that are drawn from them."""
