"""Stage 2 of the pipeline: reads what is new in a transcript. Nothing here writes under a root."""
