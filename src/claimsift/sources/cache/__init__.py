"""Cache converted input on disk. `entries` tracks what is cached, and `store` writes and reads tables."""
