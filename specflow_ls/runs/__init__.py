"""Runs on disk, the runner process, and what fronts call: `start`, `observe`, `control` and `chat`.

Nothing here prints. A run's one writer is its runner; everything else follows the files.
"""
