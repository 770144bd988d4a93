"""The token index, topics and the CRF."""
