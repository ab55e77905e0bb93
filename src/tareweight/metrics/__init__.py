"""Judgements and labels to estimates, and estimates and thresholds to decisions. No I/O."""
