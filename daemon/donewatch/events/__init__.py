"""Follows the life of each session, and stores its events: `done`, `settled`, `closed` and `reopened`."""
