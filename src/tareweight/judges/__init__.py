"""Evaluators, their prompts, and the parsing of their responses."""
