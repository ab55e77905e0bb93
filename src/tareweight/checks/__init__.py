"""Metrics that are computed for every answer without a judge: checks, triggers and similarity."""
