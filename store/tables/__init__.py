"""Reads and writes each table."""
