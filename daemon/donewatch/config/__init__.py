"""The configuration. It is read from TOML, checked whole, and then never changed."""
