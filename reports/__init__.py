"""Answers questions, one module each."""
