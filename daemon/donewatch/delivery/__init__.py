"""Runs each stored event on its hooks: in order, with retries, and only when the guard allows it."""
