"""What donewatch writes and keeps: the state database, archives and notes."""
