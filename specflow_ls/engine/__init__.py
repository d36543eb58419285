"""How a run proceeds: `state = fold(events)`, and `decide(state)` gives what to do next.

Does no I/O and reads no clock, so any prefix of a journal is a checkpoint.
"""
