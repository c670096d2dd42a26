"""Write runs as each scheduler would, for the demo and for tests."""
