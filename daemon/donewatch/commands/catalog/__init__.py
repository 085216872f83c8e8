"""Finds sessions and describes them. It needs no daemon, and writes nothing but its index."""

from donewatch.commands.catalog.finder import resolve
from donewatch.commands.catalog.listing import Row, describe_file, rows, with_last_activity

__all__ = ["Row", "describe_file", "resolve", "rows", "with_last_activity"]
