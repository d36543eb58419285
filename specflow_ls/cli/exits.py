"""Exit codes. They are public. 10 to 125 are left to the failure ends of workflows."""

SUCCESS = 0
FAILED = 1  # an invalid workflow, a conflict, or a run that ended in error or was stopped
NOT_STARTED = 2  # usage, a missing variable, an unknown agent, a login, a refused request
WAITING = 3  # paused or interrupted
CTRL_C = 130
