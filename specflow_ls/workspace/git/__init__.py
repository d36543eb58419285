"""Git as the witness of what changed. Only `branches` and `committing` ever move a branch or an index of the user."""
