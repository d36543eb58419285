"""The `.aflow/.specflow/` folder: its layout, its workflows and its agent files. Knows nothing of runs."""
