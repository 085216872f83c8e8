"""A process that reads transcripts for the index, so that a first build can use every core.

Each line on stdin is an `Order`. The answer is its length on a line, and then `Contents`, or nil on an error.
"""

import sys

import msgspec

from donewatch.search import contents

for line in sys.stdin.buffer:
    try:
        answer = msgspec.msgpack.encode(contents.read(msgspec.json.decode(line, type=contents.ReadRequest)))
    except OSError:
        answer = msgspec.msgpack.encode(None)
    sys.stdout.buffer.writelines([b"%d\n" % len(answer), answer])
    sys.stdout.buffer.flush()
