"""A conditional random field that marks spans, fitted by sklearn-crfsuite."""
