"""Logistic regression on the sparse features and a frozen encoder's vectors."""
