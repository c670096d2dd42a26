"""Moab Workload Manager."""
