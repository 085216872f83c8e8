"""The hook types, one in each of `shell.py`, `notify.py`, `log.py`, `archive.py` and `markdown.py`."""
