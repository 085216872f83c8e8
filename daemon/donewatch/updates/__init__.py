"""Keeps the archives and notes up to date without events. Start reading at `scheduler.py`."""
