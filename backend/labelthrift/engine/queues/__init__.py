"""Turns a ranking of the tasks into the queues that people are served from."""
