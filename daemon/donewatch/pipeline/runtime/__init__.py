"""The running process: its start, its main loop, signals, reloads and its stop."""
