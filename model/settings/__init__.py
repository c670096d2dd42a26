"""What a site declares: its settings, rates, budgets and people."""
