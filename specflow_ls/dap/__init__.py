"""The debug adapter: one more front on the same runs, over the Debug Adapter Protocol."""
