"""donewatch's own record of what it has read and run: a SQLite database, and a few small files beside it."""
