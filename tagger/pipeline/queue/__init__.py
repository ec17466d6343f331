"""Work that waits in the database, and the workers that do it."""
