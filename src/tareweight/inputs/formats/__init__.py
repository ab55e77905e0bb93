"""Readers that turn each file format or data frame into record batches."""
