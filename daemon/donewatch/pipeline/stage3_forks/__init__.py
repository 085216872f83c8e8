"""Stage 3 of the pipeline: decides whose marker it is, when a fork has copied it."""
