"""Fetches scheduler output: commands, followed logs and the polling loop."""
