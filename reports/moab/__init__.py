"""Reports in Moab's own terms."""
