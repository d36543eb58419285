"""The runner process: a run's only writer. It folds the journal, decides, acts, and records."""
