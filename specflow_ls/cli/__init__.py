"""The command line: converts arguments, calls the layers below, and prints. Holds no rule.

A command's module is imported only when it is used, which keeps `validate` quick.
"""
