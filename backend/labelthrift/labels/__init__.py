"""Whose labels count for each task. Whatever shows, learns or ships labels asks this package."""
