"""The live round, and what starts it."""
