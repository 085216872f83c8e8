"""Stage 5 of the pipeline: runs each stored delivery on its hook."""
