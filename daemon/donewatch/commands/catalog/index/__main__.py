"""A process that reads transcripts for the index, so that a first build can use every core.

Each line on stdin is a `Request`. The answer is its length on a line, and then `Contents` or an error's text.
"""

import os
import sys

import msgspec

from donewatch.commands.catalog.index import contents
from donewatch.commands.catalog.index.readers import Request

for line in sys.stdin.buffer:
    request = msgspec.json.decode(line, type=Request)
    answer: contents.Contents | str
    try:
        answer = contents.read(os.fsdecode(request.path), request.commands, request.exclude)
    except OSError as error:
        answer = error.strerror or str(error)
    data = msgspec.msgpack.encode(answer)
    sys.stdout.buffer.writelines([b"%d\n" % len(data), data])
    sys.stdout.buffer.flush()
