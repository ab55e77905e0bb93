"""Turns a prompt into a response: transports, retries, rate limits, batches, prices and the local model."""
