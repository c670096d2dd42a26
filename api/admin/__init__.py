"""The routes that are no reports: imports, polls, tokens, maintenance and metrics."""
