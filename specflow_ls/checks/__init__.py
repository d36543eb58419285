"""The rules, a file per family: a workflow's text and known facts in, findings out. Does no I/O.

The editor, `specflow validate` and the start of a run all call `analysis.analyse`. A rule that cannot be
sure, because of a mistake that is already reported, stays silent.
"""
