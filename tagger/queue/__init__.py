"""Work that waits in the database: the outbox of saves, and long jobs."""
