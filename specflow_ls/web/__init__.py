"""The local web server: carries the graph page's messages over HTTP, for this user alone. Holds no rule."""
