"""What every other part uses, and what knows nothing of Claude Code or of sessions."""
