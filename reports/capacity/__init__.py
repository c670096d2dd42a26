"""Queues, and how full a cluster was."""
