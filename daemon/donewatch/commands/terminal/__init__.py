"""What the commands share of the command line: options, and printing for people and for scripts."""
