"""The database, and the cache of pool indexes."""
