"""Wires the parts together, and runs imports and collection."""
