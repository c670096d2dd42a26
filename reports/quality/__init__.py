"""What is wrong or missing in the stored figures."""
