"""Ended runs, added up by day and by month."""
