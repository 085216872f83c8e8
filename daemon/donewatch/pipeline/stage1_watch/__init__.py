"""Stage 1 of the pipeline: finds the transcripts that have changed."""
