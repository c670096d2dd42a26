"""Reports in LSF's own terms."""
