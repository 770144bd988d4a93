"""Typed values, tokens and offsets."""
