"""The mechanical steps of the bundled workflows. Each is safe to repeat."""
