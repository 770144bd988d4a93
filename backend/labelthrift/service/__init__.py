"""The running backend: options, the database, live rounds, and what a manager can do."""
