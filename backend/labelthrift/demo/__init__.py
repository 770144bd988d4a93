"""A real Label Studio and the backend on generated sentences."""
