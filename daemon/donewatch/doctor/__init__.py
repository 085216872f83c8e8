"""The checks of `donewatch doctor`. `checkup.py` lists them in order. None of them changes anything."""
