"""The embedded judge: a model that transformers runs in this process or on a worker."""
