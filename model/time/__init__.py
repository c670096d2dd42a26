"""Instants, spans and sets of intervals."""
