"""Linear support vector machines that classify texts, given spans or pairs of spans."""
