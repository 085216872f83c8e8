"""Finds the transcripts that have changed, and reads what is new in them. It writes nothing under a root."""
