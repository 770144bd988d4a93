"""Spend annotators' time well. docs/reference.md lists what is public; the rest may change."""
