"""Talks to agent programs: ACP, headless, and the built-in rehearsal agent. Knows nothing of graphs.

Importing the ACP SDK takes about a second, so only `acp_*`, `inspection` and the rehearsal agent do it.
"""
