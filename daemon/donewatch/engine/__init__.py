"""The running daemon. `pipeline.py` shows the whole flow."""
