"""Finds transcripts and reads what is new in them. Nothing here writes under a root."""
