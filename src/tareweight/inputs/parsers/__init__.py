"""Parsers for cell values: numbers, dates, labels and chat transcripts."""
