"""The rules about a session, each in a file of its own. They open no file, and use no clock or thread."""
