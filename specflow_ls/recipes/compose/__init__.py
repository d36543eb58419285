"""`specflow compose`: from a goal, through a spec and a review, to commits on a branch."""
