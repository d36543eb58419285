"""The graph's forms. Their fields come from the models, and what a person has typed becomes edits to the text.

A form holds no state here. Each request has the form's value, and the value that it began with.
"""
