"""Keeps records, on DuckDB or PostgreSQL."""
