"""The running process. `main_loop.py` keeps it going, and `pipeline.py` leads from a change to a hook."""
