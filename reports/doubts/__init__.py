"""What keeps an answer from being complete: the findings that block, and the warnings that they give."""
