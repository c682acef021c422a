"""Merge the files of one table into one, for every table but the claims."""
