"""Specflow LS: check, run and resume coding-agent workflows. docs/architecture.md is the map."""

__version__ = "0.1.0"
