"""The round of a connected project: read, learn, rank and publish."""
