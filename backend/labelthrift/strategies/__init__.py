"""One short file per strategy, one protocol, one registry."""
