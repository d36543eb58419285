"""The language server: converts LSP requests, calls the layers below, and converts back. Holds no rule."""
