"""The routes that are no reports: imports, polls, corrections, invoicing, tokens, maintenance and metrics."""
