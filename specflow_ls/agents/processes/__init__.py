"""Starts programs, and ends them with all that they have started."""

# For `agents.keeper`. A program's own variables travel in this one, since a PYTHONPATH could break the watchdog.
ENV_VARIABLE = "SPECFLOW_AGENT_ENV"
