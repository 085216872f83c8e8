"""Finds and ranks sessions by what was said in them. Start reading at `library.py`."""
