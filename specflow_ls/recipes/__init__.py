"""Ready-made processes, written out as ordinary workflows. The engine knows nothing of them."""
