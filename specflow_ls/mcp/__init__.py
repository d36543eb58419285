"""The MCP server: tools by which any coding agent writes, checks, tests, runs and supervises workflows."""
