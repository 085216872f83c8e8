"""Stage 4 of the pipeline: follows the life of each session, and records its events."""
