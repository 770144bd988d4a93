"""From a ranking to the queues that people are served from."""
