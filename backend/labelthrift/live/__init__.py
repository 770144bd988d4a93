"""The round of a connected project: read from Label Studio, publish to it, and repair it."""
