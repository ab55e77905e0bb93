"""Parsing of a response into a verdict on a scale."""
