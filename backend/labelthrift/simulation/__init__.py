"""Replays labelled data through the round, to compare strategies before using them."""
