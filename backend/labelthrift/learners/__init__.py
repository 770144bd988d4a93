"""The token index, topics, the CRF and the SVM."""
