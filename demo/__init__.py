"""A synthetic site, written in the schedulers' own formats."""
