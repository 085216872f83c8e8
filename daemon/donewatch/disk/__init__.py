"""Helpers for files and folders. They know nothing of Claude Code or of sessions."""
