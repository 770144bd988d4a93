"""Reads labelled files: CoNLL, JSONL and Label Studio exports."""
