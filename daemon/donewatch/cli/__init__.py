"""The command line. Each command has one file, which holds its flags and its output."""
