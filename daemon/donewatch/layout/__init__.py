"""Where Claude Code keeps its transcripts, and which files are sessions."""
