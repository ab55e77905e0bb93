"""Persistent state: the database, the lockfile and baseline files."""
