"""The rules about a session, each in a file of its own. They use no file, clock or thread."""
