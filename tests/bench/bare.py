"""The floor: watchdog with a handler that does nothing, or only starts a command. Takes FOLDER [COMMAND]."""

import subprocess
import sys

from watchdog.events import FileModifiedEvent, FileSystemEventHandler
from watchdog.observers import Observer


class Handler(FileSystemEventHandler):
    def dispatch(self, event):
        for command in sys.argv[2:]:
            subprocess.run(command, shell=True)


observer = Observer()
observer.schedule(Handler(), sys.argv[1], recursive=True, event_filter=[FileModifiedEvent])
observer.start()
observer.join()
