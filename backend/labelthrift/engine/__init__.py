"""Active learning itself. It takes values and returns values: no network, database or files."""
