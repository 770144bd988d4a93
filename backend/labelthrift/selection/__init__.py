"""Chooses what people work on next, and turns it into the queues that they are served from."""
