"""The advice on when to stop labelling."""
