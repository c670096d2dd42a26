"""The vocabulary of LSF's set-up, which its readers and its reports share."""
