"""The JSON of a transcript. Only the `claude` package may import this one, and `make lint` checks that."""
