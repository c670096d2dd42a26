"""The vocabulary of Moab's statistics, which its readers and its reports share."""
