"""YAML text in, a tree with character offsets and a list of problems out. Never raises on bad text."""
