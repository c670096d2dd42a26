"""What a job really did, from all that is known of it. The order in which that became known plays no part."""
