"""What `install` and `uninstall` do: the config, the command files, and the systemd or launchd service."""
