"""Texts as numbers, worked out once for a pool and shared by all learners."""
