"""Bodies, errors, logging and large responses."""
