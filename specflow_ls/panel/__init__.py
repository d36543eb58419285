"""The graph page, and all that it asks for. VS Code's panel and the local web server only carry its messages.

`requests` answers what a page asks, and `feed` tells it what has changed. `page/` runs in the browser.
"""
