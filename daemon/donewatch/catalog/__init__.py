"""Knows every session and its files, live, held and archived. It needs no daemon, and writes nothing.

`finder.py` finds the files, `standing.py` chooses the one that stands for a session, and `listing.py`
describes the session from it. `coverage.py` says which copies are owed.
"""
