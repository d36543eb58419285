"""Applies an OpenSpec change: `planning` and `workflow` before the run, and `steps` during it."""
