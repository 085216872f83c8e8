"""Bytes to lines to records to session state. Pure: no file, clock or thread."""
