"""All that is particular to Claude Code: its records, its folders, its settings and its command files.

The rest of donewatch sees a transcript only as the entries in `entries.py`, and knows no key or path of the
client's. When the client adds a type of record, this is the folder that changes: see docs/development.md.
"""
