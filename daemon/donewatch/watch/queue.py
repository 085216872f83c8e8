"""The transcripts that wait to be read. Those that are being written right now go before the backlog."""

from collections import OrderedDict


class ReadQueue:
    def __init__(self) -> None:
        self._live = OrderedDict[str, None]()
        self._backlog = OrderedDict[str, None]()

    def __bool__(self) -> bool:
        return bool(self._live or self._backlog)

    def __contains__(self, path: str) -> bool:
        return path in self._live or path in self._backlog

    def add_live(self, path: str) -> None:
        self._backlog.pop(path, None)
        self._live[path] = None

    def add_to_backlog(self, path: str, *, in_front: bool = False) -> None:
        if path not in self._live:
            self._backlog[path] = None
            if in_front:
                self._backlog.move_to_end(path, last=False)

    def take(self) -> tuple[str, bool]:
        """The next path, and whether it is live."""
        is_live = bool(self._live)
        path, _ = (self._live or self._backlog).popitem(last=False)
        return path, is_live
