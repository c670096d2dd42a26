"""Migrations, backups, verifying and forgetting."""
