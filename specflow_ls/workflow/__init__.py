"""What a workflow and an agent file are: the models, and the facts of the graph. Does no I/O.

The models are the only description of the formats. The schemas and key completion derive from them.
"""
