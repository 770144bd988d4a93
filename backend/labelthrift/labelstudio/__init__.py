"""Label Studio's configs, task data and results, and the calls to its API."""
