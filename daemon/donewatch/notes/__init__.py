"""A session as a Markdown document: what `show` prints, and what the `markdown` hook keeps in a folder.

The folder itself is the only record of the notes in it.
"""
