"""Explains where an export's time went."""
