"""Label Studio's configs, task data, results and exports, and the calls to its API."""
