"""Closing a period, and the invoices that it issues."""
