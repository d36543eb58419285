"""Git as the witness of what changed. The user's index, stash, branches and HEAD are only ever read."""
