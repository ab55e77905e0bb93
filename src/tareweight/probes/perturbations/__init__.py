"""Deterministic transformations of an answer whose effect on a fair verdict is known. No model is called."""
