"""Charges, statements and budgets."""
