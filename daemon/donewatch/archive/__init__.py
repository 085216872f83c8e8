"""An archive is a folder of plain copies of sessions, in Claude Code's own layout."""
