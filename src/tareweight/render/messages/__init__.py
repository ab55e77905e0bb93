"""The sentences of results: one module for each command."""
