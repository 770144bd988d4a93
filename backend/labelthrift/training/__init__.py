"""Turns annotations into the examples that a learner takes, and judges models by them."""
