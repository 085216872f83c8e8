"""The daemon. `turn.py` leads a change through the five stages, and `runtime` is the process around it."""
