"""Accounting data from cluster schedulers. These modules are internal: programs use the HTTP API or the command."""

__version__ = "0.1.0"
