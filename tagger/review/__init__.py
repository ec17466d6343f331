"""What a moderator sees: the queue, explanations, previews and counts."""
