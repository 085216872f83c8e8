"""Output for people: labelled lines, tables, progress bars and the pager."""
