"""Labelled files: CoNLL, JSONL and Label Studio exports."""
