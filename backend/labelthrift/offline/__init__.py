"""The work that needs only files: simulations and cost reports."""
