"""What a team takes away: the labels, a hand-over, predictions and models."""
