"""Finds sessions by what was said in them, with the help of an index. Start reading at `library.py`."""
