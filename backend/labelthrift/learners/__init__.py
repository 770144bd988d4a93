"""The learners: one folder each, one protocol and one registry."""
