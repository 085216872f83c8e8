"""The notes that the `markdown` hook keeps in a folder. The folder itself is the only record of them."""
