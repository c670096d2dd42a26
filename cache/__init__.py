"""Remembers answers, in process and in Redis."""
