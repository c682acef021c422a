"""Converted input on disk: `entries` keeps finished work whole, and `store` splits tables into files."""
