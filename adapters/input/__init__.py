"""Bytes to lines, rows and JSON values."""
