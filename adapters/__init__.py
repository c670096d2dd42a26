"""Scheduler output in, records out."""
