"""Outside evidence, from a term list or another model, weighed against our own model."""
