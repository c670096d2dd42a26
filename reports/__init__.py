"""Answers questions, as typed objects."""
