"""Conversations with an agent that belong to no run. Each is kept in a folder, and can be taken up again."""
