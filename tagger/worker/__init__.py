"""What a worker's task does."""
