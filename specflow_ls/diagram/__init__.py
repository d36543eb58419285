"""A workflow as a picture, in SVG, Mermaid or DOT. Graphviz only places boxes, and never sees a user's text."""
